// Scales the pieces of a 3D block with a task type that has all three implementations.
#include <heddle/heddle.h>

#include <filesystem>
#include <vector>

#include "report.h"

using namespace heddle;

void scale_with_cuda(CudaStream stream, DeviceView<int, 3> block, int factor);  // In block.cu.

void scale_on_cpu(BlockView<int> block, int factor) {
  for (std::size_t z = 0; z < block.planes(); ++z)
    for (std::size_t y = 0; y < block.rows(); ++y)
      for (std::size_t x = 0; x < block.columns(); ++x) block(z, y, x) *= factor;
}

bool example() {
  const auto source = std::filesystem::read_symlink("/proc/self/exe").replace_filename("block.cl");
  auto scale = TaskType<ReadWrite<Block<int>>, int>("scale block")
                   .cpu(scale_on_cpu)
                   .opencl(OpenClProgram::from_file(source.string(), "-D ELEMENT=int"), "scale");
#ifdef WITH_CUDA
  if (cuda_runtime_works()) scale.cuda(scale_with_cuda);
#endif

  // 6 planes of 5 rows of 7, inside an array of 6 x 8 x 8.
  std::vector<int> values(6 * 8 * 8, 1);
  const Block<int> block(values, 6, 5, 7, 8 * 8, 8);
  for (const Block<int>& slab : block.split(by_planes, 2))
    for (const Block<int>& piece : slab.split_into(by_columns, {3, 4})) scale.run(piece, 2);
  for (const Block<int>& piece : block.split(by_rows, 3)) scale(piece, 5);
  block.release();

  for (std::size_t at = 0; at < values.size(); ++at)
    if (values[at] != (at / 8 % 8 < 5 && at % 8 < 7 ? 10 : 1)) return false;
  return true;
}

int main() { return report(example); }
