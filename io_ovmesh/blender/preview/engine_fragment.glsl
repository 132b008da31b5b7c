/* One pass, as Ogre 14's shader generator draws it. Fixed function works on colours as the screen shows them,
 * and metal-roughness on linear ones. The rows of units are in passes.py, and those of lights in lighting.py. */

#define PI 3.14159265
#define UNIT(place, row) pass_data.units[(place) * ROWS_PER_UNIT + (row)]
#define LIGHT(number, row) scene.lights[(number) * ROWS_PER_LIGHT + (row)]
#define IS_LOADED(place) (((loaded_units >> (place)) & 1) == 1)

vec3 linear_if_metal(vec3 c)
{
  return IS_METAL ? pow(max(c, vec3(0.0)), vec3(GAMMA)) : c;
}

vec2 coordinates(int place, vec3 n, vec3 to_eye)
{
  int uv_set = int(UNIT(place, 1).w);
  vec2 source = uv_set == 0 ? surface_first_uvs.xy : uv_set == 1 ? surface_first_uvs.zw : surface_last_uv;
  if (UNIT(place, 0).z > 0.0) {
    vec3 mirrored = (placement.world_to_view * vec4(reflect(-to_eye, n), 0.0)).xyz + vec3(0.0, 0.0, 1.0);
    source = 0.5 + mirrored.xy / (2.0 * length(mirrored));
  }
  return vec2(dot(UNIT(place, 1).xyz, vec3(source, 1.0)), dot(UNIT(place, 2).xyz, vec3(source, 1.0)));
}

/* Python cannot set a sampler, and Blender's repeats and filters. */
vec4 read_unit(sampler2D image, int place, vec3 n, vec3 to_eye)
{
  if (!IS_LOADED(place)) {
    return vec4(1.0);
  }
  vec2 size = vec2(textureSize(image, 0));
  vec2 wanted = coordinates(place, n, to_eye);
  int wrap = int(UNIT(place, 2).w);
  vec2 at = wrap == WRAP_MIRROR ? 1.0 - abs(2.0 * fract(wanted * 0.5) - 1.0) : wanted;
  at = wrap == WRAP_WRAP ? at : clamp(at, 0.5 / size, 1.0 - 0.5 / size);
  vec4 texel = UNIT(place, 0).w > 0.0 ? texelFetch(image, ivec2(fract(at) * size), 0) : texture(image, at);
  bool is_outside = max(abs(wanted.x - 0.5), abs(wanted.y - 0.5)) > 0.5;
  return wrap == WRAP_BORDER && is_outside ? vec4(0.0, 0.0, 0.0, UNIT(place, 0).x > 1.0 ? 0.0 : 1.0) : texel;
}

vec4 source_of(float number, vec4 current, vec4 texel, vec4 diffuse, vec4 manual)
{
  int source = int(number);
  return source == SRC_CURRENT ? current : source == SRC_TEXTURE ? texel : source == SRC_DIFFUSE ? diffuse :
         source == SRC_MANUAL ? manual : vec4(0.0);
}

vec4 operate(int place, int row, vec4 current, vec4 texel, vec4 diffuse)
{
  vec4 a = source_of(UNIT(place, row).y, current, texel, diffuse, UNIT(place, 5));
  vec4 b = source_of(UNIT(place, row).z, current, texel, diffuse, UNIT(place, 6));
  switch (int(UNIT(place, row).x)) {
    case OP_MODULATE_X2: return 2.0 * a * b;
    case OP_MODULATE_X4: return 4.0 * a * b;
    case OP_SOURCE1: return a;
    case OP_SOURCE2: return b;
    case OP_ADD: return a + b;
    case OP_ADD_SIGNED: return a + b - 0.5;
    case OP_ADD_SMOOTH: return a + b - a * b;
    case OP_SUBTRACT: return a - b;
    case OP_BLEND_DIFFUSE_ALPHA: return mix(b, a, diffuse.a);
    case OP_BLEND_TEXTURE_ALPHA: return mix(b, a, texel.a);
    case OP_BLEND_CURRENT_ALPHA: return mix(b, a, current.a);
    case OP_BLEND_MANUAL: return mix(b, a, UNIT(place, row).w);
    case OP_BLEND_DIFFUSE_COLOUR: return mix(b, a, diffuse);
    case OP_DOTPRODUCT: return vec4(4.0 * dot(a.rgb - 0.5, b.rgb - 0.5));
  }
  return a * b;
}

/* A late unit is one that adds its colour after the light. */
vec4 apply_unit(int place, vec4 texel, vec4 current, vec4 diffuse, bool late)
{
  bool is_late = pass_data.modes.w > 0.0 && int(UNIT(place, 3).x) == OP_ADD;
  if (UNIT(place, 0).x == 0.0 || is_late != late) {
    return current;
  }
  texel.rgb = linear_if_metal(texel.rgb);
  return vec4(operate(place, 3, current, texel, diffuse).rgb, operate(place, 4, current, texel, diffuse).a);
}

vec3 edge_term(vec3 start, vec3 end)
{
  vec3 axis = cross(start, end);
  return axis * atan(length(axis), dot(start, end)) / max(length(axis), 1e-9);
}

/* The share of a light that arrives, before the cosine, and in `towards` where from. */
float arriving(int number, out vec3 towards)
{
  int kind = int(LIGHT(number, 0).w);
  vec3 back = LIGHT(number, 4).xyz;
  vec3 offset = LIGHT(number, 0).xyz - surface_position;
  float gap = length(offset);
  towards = kind == LIGHT_DIRECTIONAL ? back : offset / gap;
  vec4 fading = LIGHT(number, 3);
  if (kind == LIGHT_DIRECTIONAL) {
    return 1.0;
  }
  if (kind == LIGHT_RECT) {
    /* Lambert's form factor of a polygon, as a vector. */
    vec3 wide = LIGHT(number, 5).xyz;
    vec3 high = LIGHT(number, 6).xyz;
    vec3 a = normalize(offset - wide - high), b = normalize(offset + wide - high);
    vec3 c = normalize(offset + wide + high), d = normalize(offset - wide + high);
    vec3 sum = (edge_term(a, b) + edge_term(b, c) + edge_term(c, d) + edge_term(d, a)) / (2.0 * PI);
    towards = normalize(sum) * sign(dot(sum, offset));
    return dot(offset, back) > 0.0 ? length(sum) : 0.0;
  }
  float inner = LIGHT(number, 5).w, outer = LIGHT(number, 6).w;
  float cone = clamp((dot(back, towards) - outer) / max(inner - outer, 1e-6), 0.0, 1.0);
  cone = kind != LIGHT_SPOT ? 1.0 : cone > 0.0 ? pow(cone, LIGHT(number, 1).w) : 0.0;
  return gap > fading.x ? 0.0 : cone / (fading.y + gap * (fading.z + gap * fading.w));
}

/* Blinn-Phong. */
vec4 light_fixed_function(vec3 n, vec3 to_eye, out vec3 highlights)
{
  vec4 diffuse = pass_data.modes.z > 0.0 ? surface_colour : pass_data.diffuse;
  vec3 sum = scene.ambient.rgb * (pass_data.ambient.w > 0.0 ? surface_colour.rgb : pass_data.ambient.rgb);
  sum += pass_data.emissive.w > 0.0 ? surface_colour.rgb : pass_data.emissive.rgb;
  highlights = vec3(0.0);
  for (int number = 0; number < int(scene.ambient.w); number++) {
    vec3 towards;
    float share = arriving(number, towards);
    float facing = dot(n, towards);
    if (facing > 0.0 && share > 0.0) {
      vec3 added = LIGHT(number, 1).rgb * diffuse.rgb * facing * share;
      sum += int(LIGHT(number, 0).w) == LIGHT_RECT ? pow(max(added, vec3(0.0)), vec3(1.0 / GAMMA)) : added;
      float gloss = pow(max(dot(n, normalize(towards + to_eye)), 1e-6), pass_data.specular.w);
      highlights += pass_data.specular.w > 0.0 ? LIGHT(number, 2).rgb * pass_data.specular.rgb * gloss * share : vec3(0.0);
    }
  }
  return vec4(min(sum, vec3(1.0)), diffuse.a);
}

/* GGX with Smith's height-correlated masking. Ogre takes the Fresnel term at the normal, not at the eye. */
vec3 light_metal_roughness(vec3 base, vec2 surface, vec3 n, vec3 to_eye)
{
  float a2 = pow(clamp(surface.x, 0.045, 1.0), 4.0);
  float metal = clamp(surface.y, 0.0, 1.0);
  vec3 head_on = mix(vec3(0.04), base, metal);
  float grazing = min(16.5 * (head_on.r + head_on.g + head_on.b), 1.0);
  float seen = max(abs(dot(n, to_eye)), 1e-4);
  vec3 sum = base * linear_if_metal(scene.ambient.rgb * pass_data.ambient.rgb + pass_data.emissive.rgb);
  float albedo = 0.5;
  if (has_probe != 0) {
    /* Curves that are near Ogre's table of how much a rough surface mirrors. The probe has one colour. */
    float rough = clamp(surface.x, 0.045, 1.0);
    float edge = pow(1.0 - min(seen, 1.0), 5.0) * exp(-5.2 * pow(rough, 2.2)) + 0.015 * rough * (1.0 - seen);
    albedo = 1.0 - 0.76 * pow(rough, 2.3) * (0.65 + 0.35 * seen);
    vec3 mirrored = mix(vec3(edge), vec3(albedo), head_on);
    sum = linear_if_metal(scene.ambient.rgb) * mix(base * (1.0 - metal), vec3(1.0), mirrored);
    sum += base * linear_if_metal(pass_data.emissive.rgb);
  }
  for (int number = 0; number < int(scene.ambient.w); number++) {
    vec3 towards;
    float share = arriving(number, towards);
    float facing = dot(n, towards);
    if (facing > 0.0 && share > 0.0) {
      bool is_rect = int(LIGHT(number, 0).w) == LIGHT_RECT;
      /* A rect light's highlight is that of a point, widened by the light's size. */
      float width = is_rect ? min(a2 + 0.25 * share, 1.0) : a2;
      float halfway = clamp(dot(n, normalize(towards + to_eye)), 0.0, 1.0);
      float spread = halfway * halfway * (width - 1.0) + 1.0;
      float masking = facing * sqrt(mix(seen * seen, 1.0, width)) + seen * sqrt(mix(facing * facing, 1.0, width));
      vec3 fresnel = mix(head_on, vec3(grazing), pow(1.0 - halfway, 5.0));
      vec3 regained = is_rect ? vec3(1.0) : 1.0 + head_on * (1.0 / albedo - 1.0);
      vec3 gloss = fresnel * regained * width / (2.0 * masking * spread * spread);
      sum += LIGHT(number, 1).rgb * share * facing * (base * (1.0 - metal) + gloss) * (is_rect ? 4.0 : 1.0 / PI);
    }
  }
  return sum;
}

/* What is there already counts as white: the caller multiplies by it. */
vec3 blend_factor(float number, vec4 source)
{
  int name = int(abs(number));
  vec3 value = name == BLEND_ZERO ? vec3(0.0) : name == BLEND_SRC_COLOUR ? source.rgb :
               name == BLEND_SRC_ALPHA ? vec3(source.a) : vec3(1.0);
  return number < 0.0 ? 1.0 - value : value;
}

vec4 blended(vec4 source)
{
  vec3 own = source.rgb * blend_factor(pass_data.blend.x, source);
  vec3 kept = blend_factor(pass_data.blend.y, source);
  if (int(abs(pass_data.blend.x)) == BLEND_DEST_COLOUR) {
    kept += sign(pass_data.blend.x) * source.rgb;
    own = source.rgb - own;
  }
  return blend_step == STEP_MULTIPLY ? vec4(kept, 1.0) : vec4(own, blend_step == STEP_ADD ? 0.0 : 1.0 - kept.r);
}

void main()
{
  vec3 n = normalize(surface_normal);
  vec3 to_eye = normalize(scene.eye.xyz - surface_position * scene.eye.w);
  vec4 texels[UNITS];
  READ_UNITS
  if (IS_LOADED(NORMAL_UNIT)) {
    vec3 bent = texels[NORMAL_UNIT].rgb * 2.0 - 1.0;
    n = normalize(surface_tangent * bent.x + surface_bitangent * bent.y + surface_normal * bent.z);
  }
  int side = (gl_FrontFacing ? 1 : -1) * front_side;
  n = side < 0 && pass_data.blend.z > 0.0 ? -n : n;

  bool tracks = pass_data.modes.z + pass_data.ambient.w + pass_data.emissive.w > 0.0;
  vec3 highlights = vec3(0.0);
  vec4 start = tracks ? surface_colour : vec4(1.0);
  if (pass_data.modes.x > 0.0 && !IS_METAL) {
    start = light_fixed_function(n, to_eye, highlights);
  }
  vec4 current = start;
  for (int place = 0; place < NORMAL_UNIT; place++) {
    current = apply_unit(place, texels[place], current, start, false);
  }
  if (IS_METAL) {
    vec2 surface = IS_LOADED(METAL_UNIT) ? texels[METAL_UNIT].gb : pass_data.specular.xy;
    current *= vec4(linear_if_metal(pass_data.diffuse.rgb), pass_data.diffuse.a);
    current.rgb = light_metal_roughness(current.rgb, surface, n, to_eye);
  }
  for (int place = 0; place < NORMAL_UNIT; place++) {
    current = apply_unit(place, texels[place], current, start, true);
  }
  current = clamp(current + vec4(highlights, 0.0), 0.0, 1.0);
  current.rgb = IS_METAL ? pow(current.rgb, vec3(1.0 / GAMMA)) : current.rgb;

  pixel = blended(current);
  vec4 test = pass_data.rejection;
  float excess = current.a - test.w;
  if (side == hidden_side || (abs(excess) < 1e-4 ? test.y : excess < 0.0 ? test.x : test.z) == 0.0) {
    discard;
  }
}
