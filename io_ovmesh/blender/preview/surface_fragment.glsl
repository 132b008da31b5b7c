vec3 srgb_encoded(vec3 c)
{
  return mix(c * 12.92, 1.055 * pow(max(c, vec3(0.0)), vec3(1.0 / 2.4)) - 0.055, step(vec3(0.0031308), c));
}

vec3 srgb_decoded(vec3 c)
{
  return mix(c / 12.92, pow((c + 0.055) / 1.055, vec3(2.4)), step(vec3(0.04045), c));
}

/* The lights travel with the camera; the main one is above its left shoulder. */
vec3 lit(vec3 albedo, vec3 seen)
{
  vec3 key = normalize(vec3(-0.5, 0.6, 0.62));
  float diffuse = 0.05 + 0.9 * max(dot(seen, key), 0.0) + 0.12 * max(dot(seen, normalize(vec3(0.8, -0.3, 0.5))), 0.0);
  float gloss = 0.2 * pow(max(dot(seen, normalize(key + vec3(0.0, 0.0, 1.0))), 0.0), 48.0);
  return srgb_encoded(min(albedo * diffuse + gloss, vec3(1.0)));
}

void main()
{
  vec3 n = normalize(surface_normal);
  vec3 t = normalize(surface_tangent);
  vec3 b = normalize(surface_bitangent);
  /* Flat colours dim where the surface turns away, so that its shape stays readable. */
  float shade = 0.55 + 0.45 * abs((placement.world_to_view * vec4(n, 0.0)).z);
  vec3 shown = colour.rgb * shade;

  if (view == VIEW_ENGINE) {
    shown = clamp(texelFetch(image, ivec2(gl_FragCoord.xy), 0).rgb, 0.0, 1.0);
  }
  else if (view == VIEW_LIT) {
    if (has_map) {
      vec2 place = vec2(dot(map_u.xyz, vec3(surface_uv, 1.0)), dot(map_v.xyz, vec3(surface_uv, 1.0)));
      /* Python cannot set a sampler, and Blender's repeats. */
      if (wrap != WRAP_WRAP) {
        vec2 edge = 0.5 / vec2(textureSize(image, 0));
        place = clamp(wrap == WRAP_MIRROR ? 1.0 - abs(2.0 * fract(place * 0.5) - 1.0) : place, edge, 1.0 - edge);
      }
      vec3 texel = texture(image, place).rgb;
      /* An engine reads the stored bytes, whatever colour space Blender gives the image. */
      vec3 bent = (map_is_decoded ? srgb_encoded(texel) : texel) * 2.0 - 1.0;
      bent = vec3(bent.xy * strength, mix(1.0, bent.z, min(strength, 1.0)));
      n = normalize(t * bent.x + b * bent.y + n * bent.z);
    }
    shown = lit(colour.rgb, (placement.world_to_view * vec4(n, 0.0)).xyz);
  }
  else if (view == VIEW_NORMALS) {
    shown = n * 0.5 + 0.5;
  }
  else if (view == VIEW_TANGENTS) {
    shown = t * 0.5 + 0.5;
  }
  else if (view == VIEW_BITANGENTS) {
    shown = b * 0.5 + 0.5;
  }
  else if (view == VIEW_HANDEDNESS) {
    shown = (dot(cross(n, t), b) < 0.0 ? vec3(1.0, 0.5, 0.1) : vec3(0.2, 0.5, 1.0)) * shade;
  }
  else if (view == VIEW_CHECKER) {
    vec2 square = floor(fract(surface_uv) * 8.0);
    shown = vec3(0.3 + 0.1 * square, 0.6) * (fract((square.x + square.y) * 0.5) < 0.25 ? 1.0 : 0.5) * shade;
  }

  pixel = vec4(target_is_linear ? srgb_decoded(shown) : shown, colour.a);
  if (hidden_side == (gl_FrontFacing ? 1 : -1)) {
    discard;
  }
}
