// What the passes know of x86 processors: their features, and the instructions that LLVM does not choose by itself.
#pragma once

#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/TargetParser/SubtargetFeature.h>

#include "compiler/vectorise/hardware.h"
#include "support/simd.h"

namespace heddle::compiler::x86 {

void limit_features(llvm::SubtargetFeatures& features, SimdLimit limit);

SimdHardware hardware_of(const llvm::MCSubtargetInfo& processor);

}  // namespace heddle::compiler::x86
