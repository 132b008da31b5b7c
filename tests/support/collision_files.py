"""A collision file that is laid out as those of Kenshi are."""

import struct

import numpy as np

POINTS = np.array([(0, 0, 0), (1, 0, 0), (0, 2, 0), (0, 0, 3)], "<f4")
TRIANGLES = np.array([(0, 2, 1), (0, 1, 3), (1, 2, 3), (2, 0, 3)])


def cooked_hull():
    header = (
        b"NXS\x01CVXM" + bytes(8) + b"ICE\x01CLHL" + bytes(4) + b"ICE\x01CVHL" + struct.pack("<7I", 5, 4, 4, *[0] * 4)
    )
    return header + POINTS.tobytes() + struct.pack("<I", 3) + TRIANGLES.astype("u1").tobytes() + bytes(20)


def cooked_mesh(flags=0x0A, index_type="u1"):
    header = b"NXS\x01MESH" + struct.pack("<2If4I", 1, flags, 0.001, 255, 0, 4, 4)
    return header + POINTS.tobytes() + TRIANGLES.astype(index_type).tobytes() + bytes(20)


def as_elements(data):
    return f"<cookedDataSize>{len(data)}</cookedDataSize><cookedData>\n{data.hex(chr(10), -32).upper()}\n</cookedData>"


GAME_FILE = rf"""<NXUSTREAM2>
<NxuPhysicsCollection id="D:\Doors & Walls\hut.xml" sdkVersion="285" nxuVersion="103">
  <NxConvexMeshDesc id="ConvexMesh_0"><points></points><triangles/>{as_elements(cooked_hull())}</NxConvexMeshDesc>
  <NxTriangleMeshDesc id="TriangleMesh_0">{as_elements(cooked_mesh())}</NxTriangleMeshDesc>
  <NxSceneDesc id="Scene_0">
    <gravity>0 0 -981</gravity>
    <NxMaterialDesc id="Material_0" materialIndex="0"><dynamicFriction>0</dynamicFriction></NxMaterialDesc>
    <NxMaterialDesc id="Material_1" materialIndex="1">
      <dynamicFriction>0.3</dynamicFriction><restitution>0.5</restitution>
    </NxMaterialDesc>
    <NxActorDesc id="Actor_0" hasBody="false" name="Walls">
      <globalPose>0 -1 0  1 0 0  0 0 1  10 0 0</globalPose>
      <NxBoxShapeDesc dimensions="1 2 3">
        <NxShapeDesc name="North"><localPose>1 0 0  0 1 0  0 0 1  5 0 0</localPose>
          <materialIndex>1</materialIndex><skinWidth>0.1</skinWidth></NxShapeDesc>
      </NxBoxShapeDesc>
      <NxConvexShapeDesc meshData="ConvexMesh_0"><NxShapeDesc name="Inside">
        <NxShapeFlag id="shapeFlags"><NX_TRIGGER_ON_ENTER>true</NX_TRIGGER_ON_ENTER></NxShapeFlag>
      </NxShapeDesc></NxConvexShapeDesc>
      <NxTriangleMeshShapeDesc meshData="TriangleMesh_0"/>
    </NxActorDesc>
    <NxActorDesc id="Actor_1" hasBody="true" name="Door">
      <globalPose>1 0 0  0 1 0  0 0 1  0 4 0</globalPose>
      <NxBodyDesc id="body"><mass>0</mass></NxBodyDesc>
      <density>2</density>
      <NxCapsuleShapeDesc radius="0.5" height="2">
        <NxShapeDesc name="Post"><localPose>1 0 0  0 0 -1  0 1 0  0 0 1.5</localPose></NxShapeDesc>
      </NxCapsuleShapeDesc>
    </NxActorDesc>
    <NxActorDesc id="Actor_2" hasBody="false" name="Ground"><NxPlaneShapeDesc normal="0 0 1" d="0"/></NxActorDesc>
  </NxSceneDesc>
</NxuPhysicsCollection>
</NXUSTREAM2>
"""
