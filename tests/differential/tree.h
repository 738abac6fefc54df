// A kernel's source as the tree that the grammar made of it, which says how it can be made smaller.
#pragma once

#include <string>
#include <vector>

#include "tests/differential/case.h"

namespace heddle::differential {

struct Node {
  std::string text;  // It comes before that of the children.
  std::vector<Node> children;
  // A descendant of the same kind can take its place. So can any of `simplest`.
  std::string kind;
  std::vector<std::string> simplest;
  // If this is given, the node is left out unless a later sibling uses the name.
  std::string defines;
};

struct Specimen {
  Case to_case() const;

  Setup setup;
  Node program;
};

// On one line.
std::string text_of(const Node& node);
bool uses_name(const std::string& text, const std::string& name);

}  // namespace heddle::differential
