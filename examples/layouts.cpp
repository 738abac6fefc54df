// Keeps particles as an array of structs for C++, and as a struct of arrays for kernels.
#include <heddle/heddle.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "report.h"

using namespace heddle;

struct Particle {
  float position;
  float speed;
};
using Structs = Vector<Particle>;
using Arrays = Matrix<float>;  // A row of positions, and a row of speeds.
using Particles = Layouts<Structs, Arrays>;

bool example() {
  std::atomic<int> conversions = 0;
  const auto to_arrays = TaskType<Read<Structs>, Write<Arrays>>("to arrays").cpu([&](auto from, auto to) {
    for (std::size_t i = 0; i < from.size(); ++i) to(0, i) = from[i].position, to(1, i) = from[i].speed;
    ++conversions;
  });
  const auto to_structs = TaskType<Read<Arrays>, Write<Structs>>("to structs").cpu([&](auto from, auto to) {
    for (std::size_t i = 0; i < to.size(); ++i) to[i] = {from(0, i), from(1, i)};
    ++conversions;
  });

  const auto program = OpenClProgram::from_source(R"(
    kernel void move(global float* particles, ulong row_stride) {
      particles[get_global_id(0)] += particles[row_stride + get_global_id(0)];
    })");
  const auto move = TaskType<ReadWrite<Particles>>("move").opencl(
      program, "move", [](Shape<2> arrays) { return NdRange{{arrays.columns()}}; });
  const auto accelerate = TaskType<ReadWrite<Particles>>("accelerate").cpu([](std::span<Particle> particles) {
    for (Particle& particle : particles) particle.speed += 1;
  });

  std::vector<Particle> values(1000, {0, 1});
  {
    const Particles particles(Structs(values), Arrays(2, values.size()), to_arrays, to_structs);
    for (int step = 0; step < 10; ++step) move(particles);
    accelerate(particles);
    for (int step = 0; step < 10; ++step) move(particles);
  }
  std::printf("21 tasks needed %d conversions.\n", conversions.load());
  return conversions == 4 && std::ranges::all_of(values, [](Particle one) { return one.position == 30; });
}

int main() { return report(example); }
