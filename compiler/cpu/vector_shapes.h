// Chooses how many lanes and rows of a kernel run at once, and says why.
#pragma once

#include <array>
#include <string>

#include "compiler/cpu/jam.h"
#include "compiler/cpu/pipeline.h"

namespace heddle::compiler {

// How a work-item's parameters differ from those of the one in the row before.
std::array<RowStep, 3> row_steps(const Specialisation& specialisation, std::uint64_t frame_bytes);

// Fills in the hints' vector shapes and the reason. `prepared` has both its modules.
void choose_vector_shapes(PreparedKernel& prepared, const SimdHardware& hardware, bool always_vectorise);

// The vectoriser's report: a line for users.
std::string describe_packing(const KernelInfo& kernel, const PreparedKernel& prepared, const Packing& packing);

}  // namespace heddle::compiler
