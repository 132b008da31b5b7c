// Asks the real Ogre-Next what a mesh of version 2.1 means. See judge.h.
#include <Animation/OgreSkeletonAnimationDef.h>
#include <Animation/OgreSkeletonDef.h>
#include <Animation/OgreSkeletonInstance.h>
#include <Animation/OgreSkeletonManager.h>
#include <Compositor/OgreCompositorManager2.h>
#include <Hlms/Pbs/OgreHlmsPbs.h>
#include <Hlms/Unlit/OgreHlmsUnlit.h>
#include <OgreArchiveManager.h>
#include <OgreBitwise.h>
#include <OgreCamera.h>
#include <OgreHlmsManager.h>
#include <OgreImage2.h>
#include <OgreItem.h>
#include <OgreMesh2.h>
#include <OgreRoot.h>
#include <OgreSubMesh2.h>
#include <OgreTextureGpuManager.h>
#include <Vao/OgreAsyncTicket.h>
#include <Vao/OgreIndexBufferPacked.h>

#include "judge.h"

template <class Kind> void registerHlms(Root* root) {
  auto open = [](const String& folder) {
    return ArchiveManager::getSingleton().load(MEDIA "/" + folder, "FileSystem", true);
  };
  String main;
  StringVector folders;
  Kind::getDefaultPaths(main, folders);
  ArchiveVec libraries;
  for (auto& folder : folders) libraries.push_back(open(folder));
  auto hlms = OGRE_NEW Kind(open(main), &libraries);
  hlms->setDebugOutputPath(false, false);
  root->getHlmsManager()->registerHlms(hlms);
}

std::vector<char> bytesOf(BufferPacked* buffer) {
  auto ticket = buffer->readRequest(0, buffer->getNumElements());
  auto start = static_cast<const char*>(ticket->map());
  std::vector<char> bytes(start, start + buffer->getTotalSizeBytes());
  ticket->unmap();
  return bytes;
}

// One component, as the GPU gets it.
Real componentOf(const void* at, VertexElementType type, size_t n) {
  switch (type) {
    case VET_FLOAT1: case VET_FLOAT2: case VET_FLOAT3: case VET_FLOAT4:
      return static_cast<const float*>(at)[n];
    case VET_HALF2: case VET_HALF4:
      return Bitwise::halfToFloat(static_cast<const uint16*>(at)[n]);
    case VET_UBYTE4:
      return static_cast<const uint8*>(at)[n];
    case VET_COLOUR: case VET_COLOUR_ARGB: case VET_COLOUR_ABGR: case VET_UBYTE4_NORM:
      return static_cast<const uint8*>(at)[n] / 255.f;
    default:
      throw std::runtime_error("the judge does not decode element type " + std::to_string(type));
  }
}

Column columnOf(const SubMesh* submesh, VertexElementSemantic semantic) {
  auto vao = submesh->mVao[VpNormal][0];
  size_t source, offset;
  auto element = vao->findBySemantic(semantic, source, offset);
  if (!element) return {};
  auto buffer = vao->getVertexBuffers()[source];
  auto bytes = bytesOf(buffer);
  Column column(buffer->getNumElements(), Vector4::ZERO);
  bool isPacked = semantic == VES_DIFFUSE && element->mType > VET_FLOAT4;
  size_t width = isPacked ? 4 : v1::VertexElement::getTypeCount(element->mType);
  for (size_t row = 0; row < column.size(); ++row)
    for (size_t n = 0; n < width; ++n)
      column[row][n] = componentOf(&bytes[row * buffer->getBytesPerElement() + offset], element->mType, n);
  return column;
}

Corners cornersOf(const SubMesh* submesh) {
  auto vao = submesh->mVao[VpNormal][0];
  Corners corners(vao->getOperationType() == OT_TRIANGLE_LIST ? vao->getPrimitiveCount() / 3 * 3 : 0);
  auto buffer = vao->getIndexBuffer();
  auto bytes = buffer ? bytesOf(buffer) : std::vector<char>();
  const void* at = bytes.data();
  for (size_t n = 0; n < corners.size(); ++n) {
    if (!buffer) corners[n] = n;
    else if (buffer->getBytesPerElement() == 2) corners[n] = static_cast<const uint16*>(at)[n];
    else corners[n] = static_cast<const uint32*>(at)[n];
  }
  return corners;
}

struct Engine {
  Root* root = new Root("", "", "");
  SceneManager* scene;
  Item* item;

  explicit Engine(bool draws) {
    root->loadPlugin(draws ? PLUGINS "/RenderSystem_GL3Plus.so" : PLUGINS "/RenderSystem_NULL.so", false, nullptr);
    root->setRenderSystem(root->getAvailableRenderers()[0]);
    root->initialise(false);
    root->createRenderWindow("judge", 64, 64, false);
    registerHlms<HlmsPbs>(root);
    registerHlms<HlmsUnlit>(root);
    scene = root->createSceneManager(ST_GENERIC, 1);
  }

  void open(const Path& path) {
    ResourceGroupManager::getSingleton().addResourceLocation(path.parent_path(), "FileSystem", GROUP);
    ResourceGroupManager::getSingleton().initialiseResourceGroup(GROUP, true);
    item = scene->createItem(path.filename(), GROUP);
    scene->getRootSceneNode()->createChildSceneNode()->attachObject(item);
  }

  void close() {
    String skeleton = item->hasSkeleton() ? item->getSkeletonInstance()->getDefinition()->getNameStr() : "";
    scene->destroyItem(item);
    if (!skeleton.empty()) {  // The next folder may hold another of this name.
      scene->_removeSkeletonDef(SkeletonManager::getSingleton().getSkeletonDef(skeleton).get());
      SkeletonManager::getSingleton().remove(skeleton);
    }
    ResourceGroupManager::getSingleton().destroyResourceGroup(GROUP);
  }

  // What the vertex shader does with the engine's bone matrices.
  Column posed(const SubMesh* submesh) {
    Column positions = columnOf(submesh, VES_POSITION);
    Column bones = columnOf(submesh, VES_BLEND_INDICES), weights = columnOf(submesh, VES_BLEND_WEIGHTS);
    auto& handles = submesh->mBlendIndexToBoneIndexMap;
    std::vector<Matrix4> matrices(handles.size());
    for (size_t n = 0; n < handles.size(); ++n)
      item->getSkeletonInstance()->_getBoneFullTransform(handles[n]).store(&matrices[n]);
    for (size_t row = 0; row < weights.size(); ++row) {
      Vector3 sum = Vector3::ZERO;
      for (int n = 0; n < 4; ++n)
        if (weights[row][n]) sum += matrices.at(bones[row][n]).transformAffine(positions[row].xyz()) * weights[row][n];
      positions[row] = sum;
    }
    return positions;
  }

  void play(Dump& dump) {
    auto& submeshes = item->getMesh()->getSubMeshes();
    dump.line("submeshes", submeshes.size());
    dump.line("lods", item->getMesh()->_getLodValueArray()->size());
    std::vector<Corners> corners;
    for (size_t n = 0; n < submeshes.size() && dump.file.is_open(); ++n) {
      corners.push_back(cornersOf(submeshes[n]));
      dump.array(n, "position", columnOf(submeshes[n], VES_POSITION), corners[n]);
      dump.array(n, "colour", columnOf(submeshes[n], VES_DIFFUSE), corners[n]);
    }
    if (!item->hasSkeleton()) return;
    for (auto& definition : item->getSkeletonInstance()->getDefinition()->getAnimationDefs()) {
      auto& name = definition.getNameStr();
      auto clip = item->getSkeletonInstance()->getAnimation(name);
      clip->setEnabled(true);
      clip->setLoop(false);
      for (int sample = 0; sample < std::size(SAMPLES); ++sample) {
        dump.line("time", name, SAMPLES[sample] * clip->getDuration());
        clip->setTime(SAMPLES[sample] * clip->getDuration());
        scene->updateSceneGraph();
        for (size_t n = 0; n < corners.size(); ++n)
          dump.array(n, poseKey(name, sample), posed(submeshes[n]), corners[n]);
        scene->clearFrameData();
      }
      clip->setEnabled(false);
    }
  }

  void render(const String& picture) {
    AxisAlignedBox box;
    for (auto submesh : item->getMesh()->getSubMeshes()) include(box, columnOf(submesh, VES_POSITION));
    Camera* camera = scene->createCamera("camera");
    frame(camera, box);
    Light* light = scene->createLight();
    scene->getRootSceneNode()->createChildSceneNode()->attachObject(light);
    light->setType(Light::LT_DIRECTIONAL);
    light->setDirection(-TOWARDS_CAMERA.normalisedCopy());
    light->setPowerScale(Math::PI);
    scene->setAmbientLight(ColourValue(.2f, .2f, .2f), ColourValue(.2f, .2f, .2f), Vector3::UNIT_Y);

    auto textures = root->getRenderSystem()->getTextureGpuManager();
    auto target = textures->createTexture("picture", GpuPageOutStrategy::Discard, TextureFlags::RenderToTexture,
                                          TextureTypes::Type2D);
    target->setResolution(PICTURE_SIZE, PICTURE_SIZE);
    target->setPixelFormat(PFG_RGBA8_UNORM_SRGB);
    target->scheduleTransitionTo(GpuResidency::Resident);
    root->getCompositorManager2()->createBasicWorkspaceDef("judge", ColourValue::Black);
    root->getCompositorManager2()->addWorkspace(scene, target, camera, "judge", true);
    for (int n = 0; n < 3; ++n) {  // Textures start to load in the first frame.
      textures->waitForStreamingCompletion();
      root->renderOneFrame();
    }
    Image2 image;
    image.convertFromTexture(target, 0, 0);
    image.save(picture, 0, 1);
  }
};

int main(int count, char** words) { return judge<Engine>(count, words); }
