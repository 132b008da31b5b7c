void main()
{
  gl_Position = placement.to_clip * vec4(position, 1.0);
  surface_position = (placement.to_world * vec4(position, 1.0)).xyz;
  surface_normal = normalize((placement.normals_to_world * vec4(normal, 0.0)).xyz);
  surface_tangent = normalize((placement.to_world * vec4(tangent, 0.0)).xyz);
  surface_bitangent = normalize((placement.to_world * vec4(bitangent, 0.0)).xyz);
  surface_first_uvs = vec4(uv, later_uvs.xy);
  surface_last_uv = later_uvs.zw;
  surface_colour = vec4(IS_METAL ? pow(max(colour.rgb, vec3(0.0)), vec3(GAMMA)) : colour.rgb, colour.a);
}
