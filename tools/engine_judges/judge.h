// The command line and the output that the judges for Ogre 1 and Ogre-Next share. harness/engines.py runs them.
//
//   load MESH...      loads each mesh and plays its clips
//   dump MESH OUT     also writes its triangles, at rest and through every clip
//   render MESH PNG   draws it, with the materials beside it
//
// Each mesh's output starts with a line "mesh". All that follows is a complaint, up to the line "done".
#pragma once

#include <OgreAxisAlignedBox.h>
#include <OgreLogManager.h>
#include <OgreVector4.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <vector>

using namespace Ogre;
using Path = std::filesystem::path;
using Column = std::vector<Vector4>;  // one attribute of each vertex
using Corners = std::vector<uint32>;

// These are the same as in ogre_judge, so that the results of all engines are read alike.
constexpr Real SAMPLES[] = {0, .23f, .5f, .81f, .999f};
const Vector3 TOWARDS_CAMERA(.5f, .35f, 1.15f);
constexpr Real DISTANCE_PER_DIAGONAL = 1.1f;

constexpr int PICTURE_SIZE = 256;
const String GROUP = "Judged";

struct Complaints : LogListener {
  void messageLogged(const String& text, LogMessageLevel level, bool, const String&, bool&) override {
    auto says = [&](const char* words) { return text.find(words) != String::npos; };
    // Several targets ask for an older format.
    if ((level == LML_CRITICAL || says("WARNING") || says("Compiler error")) && !says("older format"))
      std::cout << text << std::endl;
  }
};

// Lines of words between tabs. An "array" line is followed by four floats for each corner.
struct Dump {
  std::ofstream file;

  template <class... Words> void line(const char* kind, const Words&... words) {
    ((file << kind), ..., (file << '\t' << words)) << '\n';
  }

  void array(size_t submesh, const String& key, const Column& column, const Corners& corners) {
    if (column.empty() || !file.is_open()) return;
    line("array", std::to_string(submesh) + "/" + key, corners.size());
    for (auto corner : corners) file.write(reinterpret_cast<const char*>(column.at(corner).ptr()), 4 * sizeof(float));
  }
};

inline String poseKey(const String& clip, int sample) { return "anim/" + clip + "/" + std::to_string(sample); }

inline void include(AxisAlignedBox& box, const Column& positions) {
  for (auto& point : positions) box.merge(Vector3(point.x, point.y, point.z));
}

template <class Camera> void frame(Camera* camera, const AxisAlignedBox& box) {
  Real distance = DISTANCE_PER_DIAGONAL * box.getSize().length();
  camera->setPosition(box.getCenter() + TOWARDS_CAMERA * distance);
  camera->lookAt(box.getCenter());
  camera->setNearClipDistance(distance / 100);
  camera->setAspectRatio(1);
}

template <class Engine> int judge(int count, char** words) {
  String verb = count > 1 ? words[1] : "";
  if (verb != "load" && !(count == 4 && (verb == "dump" || verb == "render"))) return 2;
  Log* log = (new LogManager)->createLog("judge", true, false, true);
  Engine engine(verb == "render");
  log->addListener(new Complaints);
  for (int n = 2; n < (verb == "load" ? count : 3); ++n) {
    std::cout << "mesh" << std::endl;
    try {
      Dump dump;
      if (verb == "dump") dump.file.open(words[3], std::ios::binary);
      engine.open(std::filesystem::absolute(words[n]));
      verb == "render" ? engine.render(words[3]) : engine.play(dump);
    } catch (std::exception& error) {
      std::cout << "refused: " << error.what() << "\ndone" << std::endl;
      _exit(1);  // What a half-loaded mesh leaves must not be held against the next.
    }
    engine.close();
    std::cout << "done" << std::endl;
  }
  _exit(0);  // The engines' teardown is not on trial.
}
