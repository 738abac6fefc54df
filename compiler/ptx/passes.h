// The steps from a kernel's entry to IR that LLVM's NVPTX back end can take, in the order in which emit_ptx runs them.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include <optional>
#include <string>

#include "compiler/compiler.h"

namespace heddle::compiler::ptx {

enum NvptxSpace : unsigned { nvptx_generic = 0, nvptx_global = 1, nvptx_shared = 3 };

// Tells LLVM what is known of the memory behind the arguments: what nothing writes during the launch, which is then
// read with ld.global.nc; what cannot overlap; and how it is aligned. Needs spir64 IR.
void describe_buffers(llvm::Function& entry, const KernelInfo& kernel, PtxVariant variant);

// Moves the module from spir64 to nvptx64, and gives its entry, which is now a PTX kernel. Every symbol is renamed.
llvm::Function& retarget(llvm::Function& entry, const KernelInfo& kernel, const llvm::TargetMachine& machine);

// Replaces the primitives of sub-groups by warp instructions. A shuffle whose lanes cannot be found stays, as an
// obstacle.
void lower_warp_primitives(llvm::Function& entry);

// Replaces the calls of the other primitives by special registers, loads from the launch block, and barriers.
void lower_primitives(llvm::Function& entry, const KernelInfo& kernel, PtxVariant variant);

// Marks for full unrolling the loops of known length that step through a small private array.
void unroll_for_registers(llvm::Function& entry);

// Marks the read-only loads again, since an optimisation that makes new ones may leave them unmarked.
void mark_read_only_loads(llvm::Function& entry, const KernelInfo& kernel, PtxVariant variant);

// Uses the hardware's approximate instructions where an operation's flags or stated accuracy allow them.
void use_approximations(llvm::Module& module);

// PTX's cvt from a float to 32 bits saturates and gives 0 for a NaN, but the back end would add tests for both. Other
// sizes give another value for a NaN, and keep those tests.
void saturate_in_hardware(llvm::Module& module);

// PTX's neg and abs give any NaN for a NaN. Where the program can see the result's bits, integer operations take their
// place.
void keep_bits_of_nans(llvm::Module& module);

// The back end's load-store vectoriser rounds three loads up to four, and so reads past the end of a buffer or of the
// parameters. This follows it, and splits such loads into ones that read only what is wanted.
void make_loads_exact(llvm::Function& function);

// Makes long copies and fills of known length into loops of the widest accesses that their alignment allows.
void widen_copies(llvm::Module& module);

// Gives atomics and fences the scopes and the ordering that PTX needs.
void lower_atomics(llvm::Module& module);

// What keeps the module off a GPU, if anything. NVPTX would crash on these, or make wrong code.
std::optional<std::string> find_obstacle(llvm::Module& module);

}  // namespace heddle::compiler::ptx
