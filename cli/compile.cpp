// heddle compile: what the compiler makes of a file, for one imagined launch of each kernel.
#include <numeric>
#include <set>

#include "cli/child_output.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "compiler/compiler.h"
#include "support/arithmetic.h"
#include "support/file_contents.h"
#include "support/settings.h"
#include "support/temporary_folder.h"
#include "support/text.h"

namespace heddle::cli {
namespace {

namespace fs = std::filesystem;
using compiler::ArgumentInfo;
using compiler::ArgumentKind;
using compiler::KernelInfo;
using compiler::LaunchHeader;
using Values = std::map<std::string, std::int64_t>;

// So that diagnostics name the file.
std::string source_of(const std::string& file) {
  const std::string source = text_of_file(file);
  std::string line = "#line 1 \"";
  for (const char letter : file) line += fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
  return line + "\"\n" + source;
}

std::string include_option(const fs::path& file) {
  std::string option = "-I \"";
  for (const char letter : (fs::absolute(file).parent_path() / "").string())
    option += letter == '"' ? "\\\"" : std::string(1, letter);
  return option + "\" ";
}

compiler::Result<compiler::Unit> compile_file(compiler::Compiler& compiler, const CompileOptions& options) {
  if (options.file.ends_with(".spv"))
    return compiler.compile_spirv(contents_of(options.file), options.build_options, {});
  return compiler.compile(source_of(options.file), include_option(options.file) + options.build_options, {});
}

Values parse_values(const std::vector<std::string>& arguments) {
  Values values;
  for (const std::string& argument : arguments) {
    const std::size_t equals = argument.find('=');
    const auto value = parse_number<std::int64_t>(argument.substr(equals + 1));
    if (equals == std::string::npos || !value) throw std::runtime_error("--arg " + argument + " is not NAME=INTEGER");
    values[argument.substr(0, equals)] = *value;
  }
  return values;
}

bool is_integer(const ArgumentInfo& argument) {
  static const std::set<std::string> integers{"char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"};
  return integers.contains(argument.base_type_name);
}

// As a signed number or as an unsigned one.
bool fits(std::int64_t value, std::size_t bytes) {
  return bytes >= sizeof value || value >> (8 * bytes) == 0 || value >> (8 * bytes - 1) == -1;
}

LaunchHeader imagine_launch(const KernelInfo& kernel, const CompileOptions& options) {
  LaunchHeader launch{.dimensions = options.global.size(), .local_bytes = kernel.local_bytes};
  std::ranges::copy(options.global, launch.global_size.begin());
  launch.local_size[0] = std::gcd(launch.global_size[0], 64);
  std::ranges::copy(options.local, launch.local_size.begin());
  launch.local_size = kernel.required_local_size.value_or(launch.local_size);
  std::ranges::transform(launch.global_size, launch.local_size, launch.group_count.begin(), divide_up);
  return launch;
}

// The bounds of what it touches: a begin, and an end that is null if it is not known.
Json bounds(const std::vector<compiler::ArgumentAccess>& accesses, std::size_t argument,
            compiler::ArgumentAccess::Kind kind) {
  std::uint64_t begin = compiler::ArgumentAccess::no_end;
  std::uint64_t end = 0;
  for (const compiler::ArgumentAccess& access : accesses) {
    if (access.argument != argument || access.kind != kind) continue;
    begin = std::min(begin, access.begin);
    end = std::max(end, access.end);
  }
  return end == 0 ? Json() : Json::array({begin, end == compiler::ArgumentAccess::no_end ? Json() : Json(end)});
}

std::string disassemble(const fs::path& object) {
  const ChildOutput listing = output_of({"objdump", "-dr", "--no-show-raw-insn", object}, std::chrono::minutes(10));
  if (!listing.failure.empty())
    throw std::runtime_error("--asm needs objdump, from binutils, which " + listing.failure);
  return listing.text.substr(std::min(listing.text.find("Disassembly"), listing.text.size()));
}

Json describe(compiler::Executable& program, compiler::KernelId id, const CompileOptions& options, const Values& values,
              const fs::path& dumps) {
  const KernelInfo& kernel = program.kernels()[id.index()];
  const LaunchHeader launch = imagine_launch(kernel, options);
  std::vector<std::byte> storage(kernel.block_bytes + compiler::max_alignment);
  void* start = storage.data();
  std::size_t room = storage.size();
  const std::span block(static_cast<std::byte*>(std::align(compiler::max_alignment, kernel.block_bytes, start, room)),
                        kernel.block_bytes);
  std::memcpy(block.data(), &launch, sizeof launch);
  Json arguments = Json::array();
  for (const ArgumentInfo& argument : kernel.arguments) {
    arguments.push_back({{"name", argument.name}, {"type", argument.type_name}});
    if (!is_integer(argument)) continue;
    const std::int64_t value =
        values.contains(argument.name) ? values.at(argument.name) : static_cast<std::int64_t>(launch.global_size[0]);
    if (values.contains(argument.name) && !fits(value, argument.size))
      throw std::runtime_error(fmt::format("--arg {}={} does not fit in {}", argument.name, value, argument.type_name));
    std::memcpy(&block[argument.offset], &value, argument.size);
    arguments.back()["value"] = value;
  }

  const compiler::Footprint& footprint = program.footprint(id);
  for (const auto& [name, end] : {std::pair{"launch", launch.group_count}, {"first_group", {1, 1, 1}}}) {
    const std::vector<compiler::ArgumentAccess> accesses = footprint.accesses(block, {{}, end});
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      const ArgumentKind kind = kernel.arguments[index].kind;
      if (kind == ArgumentKind::global_pointer || kind == ArgumentKind::constant_pointer || kind == ArgumentKind::image)
        arguments[index][name] = {{"reads", bounds(accesses, index, compiler::ArgumentAccess::Kind::read)},
                                  {"writes", bounds(accesses, index, compiler::ArgumentAccess::Kind::write)}};
    }
  }
  Json report{{"name", kernel.name},    {"global", launch.global_size},          {"local", launch.local_size},
              {"arguments", arguments}, {"divisible", footprint.is_divisible()}, {"vectoriser", ""}};

  if (!kernel.has_assembly) program.cpu_code(id, block);
  for (const fs::path& file : std::set<fs::path>(fs::directory_iterator(dumps), {})) {
    if (file.string().ends_with("-width.txt")) report["vectoriser"] = text(report["vectoriser"]) + contents_of(file);
    if (file.extension() == ".o" && options.assembly) report["assembly"] = disassemble(file);
    fs::remove(file);
  }
  if (options.ptx) {
    const compiler::PtxCode* ptx = program.ptx(id, compiler::PtxVariant::plain);
    report["ptx"] = ptx ? Json(ptx->text) : Json();
  }
  return report;
}

std::string accesses_text(const Json& accesses) {
  std::string said;
  for (const auto& access : accesses.items())
    if (const Json& range = access.value(); !range.is_null())
      said += fmt::format("{}{} {}", said.empty() ? "" : ", ", access.key(),
                          range[1].is_null() ? "bytes that are not known" : text(range[0]) + ".." + text(range[1]));
  return said.empty() ? "nothing" : said;
}

void print_kernel(const Json& kernel) {
  const std::string choice = text(kernel["vectoriser"]);
  fmt::print("kernel {}, global {}, local {}\n  vectoriser: {}", text(kernel["name"]), text(kernel["global"]),
             text(kernel["local"]), choice.empty() ? "not used, as the kernel runs only on a GPU\n" : choice);
  fmt::print("  its work-groups {} run on different workers\n", kernel["divisible"] == true ? "can" : "cannot");
  for (const Json& argument : kernel["arguments"]) {
    fmt::print("  {} {}", text(argument["type"]), text(argument["name"]));
    if (argument.contains("value")) fmt::print(" = {}", text(argument["value"]));
    if (argument.contains("launch"))
      fmt::print(": {}; first group: {}", accesses_text(argument["launch"]), accesses_text(argument["first_group"]));
    fmt::print("\n");
  }
  for (const char* code : {"assembly", "ptx"})
    if (kernel.contains(code))
      fmt::print("\n{}\n",
                 kernel[code].is_null() ? "It cannot run on a GPU; see HEDDLE_LOG=warn." : text(kernel[code]));
}

}  // namespace

int compile(const CompileOptions& options) {
  const Values values = parse_values(options.arguments);
  const TemporaryFolder dumps;
  const auto compiler = compiler::open_compiler({.simd = settings().simd, .dump_folder = dumps.path()});
  const auto unit = compile_file(*compiler, options);
  compiler::Result<std::shared_ptr<compiler::Executable>> program;
  if (unit.outcome == compiler::Outcome::success) program = compiler->load(unit.product);
  const bool is_built = program.outcome == compiler::Outcome::success;
  const std::string log = unit.log + program.log;
  if (!options.json && !log.empty()) fmt::print(stderr, "{}{}", log, log.ends_with('\n') ? "" : "\n");

  Json kernels = Json::array();
  Values unused = values;
  for (std::uint32_t index = 0; is_built && index < program.product->kernels().size(); ++index) {
    const KernelInfo& kernel = program.product->kernels()[index];
    if (!options.kernel.empty() && kernel.name != options.kernel) continue;
    for (const ArgumentInfo& argument : kernel.arguments)
      if (is_integer(argument)) unused.erase(argument.name);
    kernels.push_back(describe(*program.product, compiler::KernelId(index), options, values, dumps.path()));
  }
  if (is_built && !options.kernel.empty() && kernels.empty())
    throw std::runtime_error(fmt::format("{} has no kernel {}", options.file, options.kernel));
  if (is_built && !unused.empty())
    throw std::runtime_error("no kernel has an integer argument " + unused.begin()->first);

  if (options.json)
    print_json({{"built", is_built}, {"log", log}, {"kernels", kernels}});
  else
    std::ranges::for_each(kernels, print_kernel);
  return is_built ? 0 : 1;
}

}  // namespace heddle::cli
