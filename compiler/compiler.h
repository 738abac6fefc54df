// The compiler as the rest of Heddle sees it. It lives in a library of its own, loaded at the first build, and no LLVM
// type shows here. Every function may be called from any thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/footprint.h"
#include "compiler/kernel_info.h"
#include "support/simd.h"

namespace heddle::compiler {

// Code generation failed, or the compiler's library could not be loaded.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Runs parts of a launch, as CpuCode::Entry describes.
class CpuRunner {
 public:
  virtual void run(const std::byte* block, std::byte* scratch, std::uint64_t first, std::uint64_t end,
                   std::uint64_t part_items) = 0;

 protected:
  ~CpuRunner() = default;
};

// One launch as the CPU runs it: `parts` independent pieces, to be shared out between cores in ascending order.
struct CpuCode {
  struct Entry {
    // Runs parts [first, end). `scratch` is the calling thread's own, aligned to max_alignment. Kernels keep large
    // variables there, and need no more than 256 KiB of the thread's stack. The caller sets the default floating-point
    // environment: round to nearest, denormals kept, exceptions masked.
    void operator()(const std::byte* block, std::byte* scratch, std::uint64_t first, std::uint64_t end) const {
      runner->run(block, scratch, first, end, part_items);
    }
    explicit operator bool() const { return runner != nullptr; }

    CpuRunner* runner = nullptr;   // Valid while the Executable lives.
    std::uint64_t part_items = 0;  // The work-items of a row that make a part, for a kernel that cannot see groups.
  };

  Entry entry;
  std::uint64_t parts = 0;
  std::size_t scratch_bytes = 0;
  // If parts are runs of work-items, and not work-groups: the dimension that they lie along. Parts are numbered along
  // that dimension first, and then along the others in order.
  std::optional<unsigned> row_dimension;
  // That one work-item can run. It is huge if the length of a loop depends on data.
  double most_instructions = 0;
};

// A PTX module with one entry. Its only parameter is the launch block; a block of threads is a work-group, and the
// dynamic shared memory is its LaunchHeader::local_bytes of local memory.
struct PtxCode {
  std::string text;
  std::string entry;
  std::uint64_t most_items = 0;  // In a work-group.
  bool has_assembly = false;     // That may need a later version of PTX, and a later target, than the text names.
};

// What PTX assumes of a launch. A plain one has no global offset, and sizes below plain_id_limit; its pointer
// arguments are multiples of plain_alignment; nothing that is written through one is reached through another; its
// indices do not overflow; its groups leave a thread enough registers; and its images' formats and its samplers are
// those of the first launch that asked (see Executable::suits_plain_ptx).
enum class PtxVariant { general, plain };
inline constexpr std::uint64_t plain_id_limit = std::uint64_t{1} << 31;
inline constexpr std::uint64_t plain_alignment = 16;

// A program-scope variable, as the host may use it.
struct HostVariable {
  std::size_t offset = 0;  // In Executable::program_variables.
  std::size_t bytes = 0;
};

// A linked program. Machine code is made for a kernel when it is first asked for, and kept. It may be released at any
// time and on any thread: that cancels what it has queued for the background, and does not wait for what is running.
class Executable {
 public:
  virtual ~Executable() = default;

  virtual std::span<const KernelInfo> kernels() const = 0;
  virtual std::size_t program_variable_bytes() const = 0;  // The sum of their sizes.
  // The block in which all the mutable program-scope variables live; empty if there are none. It is aligned to
  // max_alignment, and stays where it is while the Executable lives. It is zero until the first code that uses any of
  // them is made, which copies in the first values, once.
  virtual std::span<std::byte> program_variables() = 0;
  // By the name that SPIR-V gives it for the host, or else by its exported one. The first values are in place
  // afterwards. Throws Error.
  virtual std::optional<HostVariable> host_variable(std::string_view name) = 0;
  // Whether a GPU can work on a copy of that block: no first value is an address, or has one of theirs.
  virtual bool variables_can_move() const = 0;
  virtual std::string digest() const = 0;  // Of its code.

  // The first call for a kernel analyses it. Valid while the Executable lives.
  virtual const Footprint& footprint(KernelId kernel) = 0;

  // Signs that the program, or that kernel, will be launched on the CPU. The code that earlier runs used is then loaded
  // in the background; if there were none, the likeliest code is made while a core is idle. They are cheap.
  virtual void expect_launches() = 0;
  virtual void expect_launches(KernelId kernel) = 0;

  // Code that suits the launch which `block` describes; its addresses need not be filled in yet. If there is none, the
  // caller makes it, even if it is queued. Better code is made in the background, as the kernel is used. Throws Error.
  virtual CpuCode cpu_code(KernelId kernel, std::span<const std::byte> block) = 0;
  // Whether cpu_code has code that it can give without making any.
  virtual bool has_cpu_code(KernelId kernel, std::span<const std::byte> block) const = 0;
  // Makes that code in the background, and then calls `then` there, whatever the outcome. `then` may release the
  // Executable, and must not throw or wait for other background work; a forked child never calls it. Returns false,
  // and does neither, if no thread can be spared.
  virtual bool start_cpu_code(KernelId kernel, std::span<const std::byte> block, std::function<void()> then) = 0;
  // In each dimension, a number of work-groups at whose multiples a part ends, whichever code the launch gets.
  virtual Extent cpu_grain(KernelId kernel, const LaunchHeader& launch) const = 0;
  // Who is told of the accesses that code makes on the calling thread, if Configuration::reports_accesses. May be null.
  virtual void watch_accesses(AccessWatcher* watcher) const = 0;
  // Null if the kernel uses something that a GPU cannot do. Valid while the Executable lives.
  virtual const PtxCode* ptx(KernelId kernel, PtxVariant variant = PtxVariant::general) = 0;
  // Queues that PTX for the background, unless it is made or queued, so that a later call of ptx finds it. It is cheap.
  virtual void start_ptx(KernelId kernel, PtxVariant variant, std::span<const std::byte> block = {}) = 0;

  // By its indices, its groups' size, its images and its samplers. Makes the plain PTX if need be. The block's
  // addresses need not be filled in.
  virtual bool suits_plain_ptx(KernelId kernel, std::span<const std::byte> block) = 0;

  // The text that a launch printed. Its printf buffer starts with 8 bytes that are zero before the launch.
  virtual std::string printed_text(std::span<const std::byte> printf_buffer) const = 0;
};

// Portable IR: LLVM bitcode for spir64, without the built-in functions.
struct Unit {
  std::string bitcode;
};

struct Header {
  std::string name;
  std::string text;
};

// Of a module of SPIR-V: the size in bytes of each constant that may be specialised, and the bits that some are given.
enum class SpecialisationId : std::uint32_t {};
using SpecialisationSizes = std::map<SpecialisationId, std::size_t>;
using Specialisations = std::map<SpecialisationId, std::uint64_t>;

enum class Outcome { success, invalid_options, failure };

template <class Product>
struct Result {
  Outcome outcome = Outcome::failure;
  std::string log;
  Product product;
};

struct Linked {
  Unit unit;
  bool is_library = false;  // The options asked for one.
};

class Compiler {
 public:
  virtual ~Compiler() = default;

  // `options` are those of clBuildProgram or clCompileProgram.
  virtual Result<Unit> compile(std::string_view source, std::string_view options, std::span<const Header> headers) = 0;
  // Fails unless the bytes are laid out as a module of a supported version.
  virtual Result<SpecialisationSizes> inspect_spirv(std::string_view module) = 0;
  virtual Result<Unit> compile_spirv(std::string_view module, std::string_view options,
                                     const Specialisations& specialisations) = 0;
  // `options` are those of clLinkProgram.
  virtual Result<Linked> link(std::span<const Unit> units, std::string_view options) = 0;
  // Fails if the unit calls a function that nothing defines.
  virtual Result<std::shared_ptr<Executable>> load(const Unit& unit) = 0;
};

struct Configuration {
  SimdLimit simd = SimdLimit::widest;
  std::string dump_folder;   // Where to write the IR after each stage; empty for nowhere.
  std::string cache_folder;  // Empty for no cache.
  std::uint64_t cache_limit_bytes = std::uint64_t{1} << 30;
  // How many times its compile time a kernel runs for before each try at better code. At 0, cpu_code makes
  // that code itself, so that tests see each step at a known launch.
  double tuning_patience = 1;
  // Whether code is guessed and recalled before any launch, and general code substitutes for a brief launch's own.
  // Without that, which code a launch gets depends on the launches before it alone, as tests and dumps want.
  bool starts_early = false;
  bool always_vectorise = false;  // Even where scalar code is expected to be quicker; for testing the vectoriser.
  bool reports_accesses = false;  // See Executable::watch_accesses.
  // Kernels run on the CPU, a work-item at a time. At a stray access or a divergent barrier, their code prints the bug
  // and throws Error. See KernelInfo::bounds_offset.
  bool checks_kernels = false;
};

// The process's compiler, configured from the settings. The first call loads its library. Throws Error.
Compiler& compiler();

// A compiler with a configuration of its own. Throws Error.
std::unique_ptr<Compiler> open_compiler(const Configuration& configuration);

}  // namespace heddle::compiler
