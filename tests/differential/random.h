// Random choices that a seed decides, whatever the standard library.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>

namespace heddle::differential {

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  unsigned below(std::size_t limit) { return static_cast<unsigned>(bits() % limit); }
  bool one_in(unsigned chances) { return below(chances) == 0; }

  template <class Choices>
  auto one_of(const Choices& choices) {
    return std::data(choices)[below(std::size(choices))];
  }
  template <class Choice>
  Choice one_of(std::initializer_list<Choice> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace heddle::differential
