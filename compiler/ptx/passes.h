// The steps from a kernel's entry to IR that LLVM's NVPTX back end can take, in the order in which emit_ptx runs them.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include <optional>
#include <string>

#include "compiler/compiler.h"

namespace heddle::compiler::ptx {

enum NvptxSpace : unsigned { nvptx_generic = 0, nvptx_global = 1, nvptx_shared = 3, nvptx_constant = 4 };
inline constexpr unsigned stays_shared_space = 103;  // Before `retarget`, which makes it nvptx_shared.

inline constexpr std::uint64_t max_block_threads = 1024;

// Makes each product that the source lets fuse with a sum an fma, as the CPU does. It precedes make_entry: left open,
// the choice would depend on which operands each target's optimisations find to be constant.
void fuse_contractions(llvm::Module& module);

// Gives inline PTX its operands as NVIDIA's platform would. Needs spir64 IR.
void prepare_assembly(llvm::Module& module);

// Tells LLVM what is known of the memory behind the arguments: what nothing writes during the launch, which is then
// read with ld.global.nc; what cannot overlap; and how it is aligned. Needs spir64 IR.
void describe_buffers(llvm::Function& entry, const KernelInfo& kernel, PtxVariant variant);

// Moves the module from spir64 to nvptx64, and gives its entry, which is now a PTX kernel. Every symbol is renamed.
llvm::Function& retarget(llvm::Function& entry, const KernelInfo& kernel, const llvm::TargetMachine& machine);

// Replaces the primitives of sub-groups by warp instructions. One whose lanes cannot be found stays, as an
// obstacle.
void lower_warp_primitives(llvm::Function& entry, std::uint32_t sub_group_size);

// Replaces the calls of the other primitives by special registers, loads from the launch block, and barriers.
void lower_primitives(llvm::Function& entry, const KernelInfo& kernel, PtxVariant variant);

// Lets every operation on floats take denormals as zero, unless the module has halves: NVPTX would flush theirs too.
void flush_denormals(llvm::Module& module);

// Marks for full unrolling the loops of known length that step through a small private array.
void unroll_for_registers(llvm::Function& entry);

// Unrolls four times each short loop of one block whose turns are known before it starts.
void unroll_short_loops(llvm::Function& entry, llvm::TargetMachine& machine);

// Reads a struct argument that is indexed at run time, and never changed, from the parameters and not from a copy.
void read_arguments_in_place(llvm::Function& entry);

// Marks the read-only loads again, since an optimisation that makes new ones may leave them unmarked.
void mark_read_only_loads(llvm::Function& entry, const KernelInfo& kernel, PtxVariant variant);

// Uses the hardware's approximate instructions where an operation's flags or stated accuracy allow them.
void use_approximations(llvm::Module& module);

// PTX's cvt from a float to 32 bits saturates and gives 0 for a NaN, but the back end would add tests for both. Other
// sizes give another value for a NaN, and keep those tests.
void saturate_in_hardware(llvm::Module& module);

// LLVM joins comparisons such as `x < 0 && x > -INFINITY` into a test of x's class, which NVPTX does in many integer
// operations. This makes them two comparisons again.
void compare_for_classes(llvm::Module& module);

// PTX's neg and abs give any NaN for a NaN. Where the program can see the result's bits, integer operations take their
// place.
void keep_bits_of_nans(llvm::Module& module);

// The back end's load-store vectoriser rounds three loads up to four, and so reads past the end of a buffer or of the
// parameters. This follows it, and splits such loads into ones that read only what is wanted.
void make_loads_exact(llvm::Function& function);

// The back end makes a 32-bit index times a size into one mul.wide only if it sees both in one block. This follows its
// last change to the IR, and repeats the index's extension beside each such product.
void keep_products_narrow(llvm::Function& function);

// Makes long copies and fills of known length into loops of the widest accesses that their alignment allows.
void widen_copies(llvm::Module& module);

// What keeps the module off a GPU, if anything. NVPTX would crash on these, or make wrong code.
std::optional<std::string> find_obstacle(llvm::Module& module);

// Moves to constant memory the tables at which a warp's threads all read the same place. That cache would serve
// different places one after another.
void use_constant_cache(llvm::Function& entry);

// Gives atomics and fences PTX's scopes and orders. Needs the address spaces to have been inferred.
void lower_atomics(llvm::Module& module);

// Limits the kernel's registers so that it can run work-groups of the size that it returns. That is any size, but for
// a plain kernel that needs many registers. `most_registers` is as in GpuOptions.
std::uint64_t bound_registers(llvm::Function& entry, const KernelInfo& kernel, PtxVariant variant,
                              unsigned most_registers);

}  // namespace heddle::compiler::ptx
