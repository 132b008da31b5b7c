// Asks the real Ogre 1.9 or 1.10 what a mesh means. See judge.h.
#include <Ogre.h>

#include "judge.h"

Column columnOf(const VertexData* data, VertexElementSemantic semantic) {
  auto element = data->vertexDeclaration->findElementBySemantic(semantic);
  if (!element) return {};
  auto buffer = data->vertexBufferBinding->getBuffer(element->getSource());
  std::vector<char> bytes(buffer->getSizeInBytes());
  buffer->readData(0, bytes.size(), bytes.data());
  Column column;
  for (size_t row = 0; row < data->vertexCount; ++row) {
    const void* at = &bytes.at(row * buffer->getVertexSize() + element->getOffset());
    ColourValue value(0, 0, 0, 0);
    if (element->getType() == VET_COLOUR_ABGR) value.setAsABGR(*static_cast<const uint32*>(at));
    else if (element->getType() == VET_COLOUR_ARGB) value.setAsARGB(*static_cast<const uint32*>(at));
    else if (element->getType() <= VET_FLOAT4) memcpy(value.ptr(), at, element->getSize());
    else return {};
    column.emplace_back(value.ptr());
  }
  return column;
}

Corners cornersOf(const SubMesh* submesh) {
  auto data = submesh->indexData;
  Corners corners(submesh->operationType == RenderOperation::OT_TRIANGLE_LIST ? data->indexCount / 3 * 3 : 0);
  if (corners.empty()) return corners;
  const void* at = data->indexBuffer->lock(HardwareBuffer::HBL_READ_ONLY);
  bool isShort = data->indexBuffer->getIndexSize() == 2;
  for (size_t n = 0; n < corners.size(); ++n)
    corners[n] = isShort ? static_cast<const uint16*>(at)[n] : static_cast<const uint32*>(at)[n];
  data->indexBuffer->unlock();
  return corners;
}

struct Engine {
  Root* root = new Root("", "", "");
  RenderWindow* window;
  SceneManager* scene;
  Entity* entity;

  // These versions compile no material without a render system, so there is always a window.
  explicit Engine(bool /* draws */) {
    root->loadPlugin(PLUGINS "/RenderSystem_GL");
    root->setRenderSystem(root->getAvailableRenderers()[0]);
    root->initialise(false);
    window = root->createRenderWindow("judge", PICTURE_SIZE, PICTURE_SIZE, false);
  }

  void open(const Path& path) {
    scene = root->createSceneManager(ST_GENERIC);
    ResourceGroupManager::getSingleton().addResourceLocation(path.parent_path(), "FileSystem", GROUP);
    ResourceGroupManager::getSingleton().initialiseResourceGroup(GROUP);
    entity = scene->createEntity("judged", path.filename(), GROUP);
    scene->getRootSceneNode()->attachObject(entity);
  }

  void close() {
    root->destroySceneManager(scene);
    ResourceGroupManager::getSingleton().destroyResourceGroup(GROUP);
  }

  const VertexData* atRest(size_t number) {
    auto submesh = entity->getMesh()->getSubMesh(number);
    return submesh->useSharedVertices ? entity->getMesh()->sharedVertexData : submesh->vertexData;
  }

  const VertexData* posed(size_t number) {
    auto part = entity->getSubEntity(number);
    auto submesh = part->getSubMesh();
    bool shared = submesh->useSharedVertices;
    if (entity->hasSkeleton() && atRest(number)->vertexDeclaration->findElementBySemantic(VES_BLEND_INDICES))
      return shared ? entity->_getSkelAnimVertexData() : part->_getSkelAnimVertexData();
    if ((shared ? submesh->parent->getSharedVertexDataAnimationType() : submesh->getVertexAnimationType()) != VAT_NONE)
      return shared ? entity->_getSoftwareVertexAnimVertexData() : part->_getSoftwareVertexAnimVertexData();
    return atRest(number);
  }

  void update() {
    root->_fireFrameRenderingQueued();  // Ogre poses an entity once per frame.
    entity->_updateAnimation();
  }

  void play(Dump& dump) {
    auto mesh = entity->getMesh();
    dump.line("submeshes", mesh->getNumSubMeshes());
    dump.line("lods", mesh->getNumLodLevels());
    std::vector<Corners> corners;
    for (size_t n = 0; n < mesh->getNumSubMeshes(); ++n) {
      corners.push_back(cornersOf(mesh->getSubMesh(n)));
      dump.array(n, "position", columnOf(atRest(n), VES_POSITION), corners[n]);
      dump.array(n, "colour", columnOf(atRest(n), VES_DIFFUSE), corners[n]);
    }
    if (!entity->getAllAnimationStates()) return;
    entity->addSoftwareAnimationRequest(false);
    update();  // With no clip playing, as in a game's first frame.
    for (auto [name, state] : entity->getAllAnimationStates()->getAnimationStateIterator()) {
      state->setEnabled(true);
      state->setLoop(false);
      for (int sample = 0; sample < std::size(SAMPLES); ++sample) {
        dump.line("time", name, SAMPLES[sample] * state->getLength());
        state->setTimePosition(SAMPLES[sample] * state->getLength());
        update();
        for (size_t n = 0; n < corners.size() && dump.file.is_open(); ++n)
          dump.array(n, poseKey(name, sample), columnOf(posed(n), VES_POSITION), corners[n]);
      }
      state->setEnabled(false);
    }
  }

  void render(const String& picture) {
    AxisAlignedBox box;
    for (size_t n = 0; n < entity->getNumSubEntities(); ++n) include(box, columnOf(atRest(n), VES_POSITION));
    Camera* camera = scene->createCamera("camera");
    frame(camera, box);
    Light* light = scene->createLight();
    light->setType(Light::LT_DIRECTIONAL);
    light->setDirection(-TOWARDS_CAMERA.normalisedCopy());
    light->setDiffuseColour(.75f, .75f, .75f);  // With the ambient light, no more than white: these clamp it.
    light->setSpecularColour(.75f, .75f, .75f);
    scene->setAmbientLight(ColourValue(.25f, .25f, .25f));
    window->addViewport(camera);
    root->renderOneFrame();
    window->update(false);
    window->writeContentsToFile(picture);
    window->removeAllViewports();
  }
};

int main(int count, char** words) { return judge<Engine>(count, words); }
