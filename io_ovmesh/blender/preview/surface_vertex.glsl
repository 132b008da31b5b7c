void main()
{
  gl_Position = placement.to_clip * vec4(position, 1.0);
  surface_uv = uv;
  surface_normal = normalize((placement.normals_to_world * vec4(normal, 0.0)).xyz);
  surface_tangent = normalize((placement.to_world * vec4(tangent, 0.0)).xyz);
  surface_bitangent = normalize((placement.to_world * vec4(bitangent, 0.0)).xyz);
}
