// Entry points that load PTX and find its kernels.
#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>

#include "tests/standin/driver.h"

using namespace heddle::standin;

namespace {

// The newest PTX that a driver of this version reads: CUDA 11.3 brought PTX 7.3, 12.0 brought 8.0, and so on, except
// that 12.6 brought nothing.
unsigned newest_ptx(int driver_version) {
  const int minor = driver_version % 1000 / 10;
  return static_cast<unsigned>((driver_version / 1000 - 4) * 10 + minor - (driver_version / 1000 == 12 && minor >= 6));
}

// A module's file is named after its text, so that each is saved once.
void save(const std::filesystem::path& folder, std::string_view text) {
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  const std::filesystem::path path = folder / fmt::format("{:016x}.ptx", std::hash<std::string_view>()(text));
  require(!(std::ofstream(path) << text << std::flush).fail(), CUDA_ERROR_OPERATING_SYSTEM,
          "STANDIN_SAVE_PTX: cannot write '{}'", path.string());
}

void free_variables(Memory& memory, const Module& module) {
  for (const auto& region : module.variables) memory.release(region->kind, region->address);
}

void check_limits(const ptx::Program& program) {
  require(program.static_shared_bytes <= max_shared_bytes, CUDA_ERROR_INVALID_PTX, "too much static shared memory");
  require(program.local_bytes <= max_local_bytes, CUDA_ERROR_INVALID_PTX, "too much local memory");
  for (const ptx::Entry& entry : program.entries)
    require(entry.parameter_bytes() <= max_parameter_bytes, CUDA_ERROR_INVALID_PTX,
            "the parameters of '{}' take more than {} bytes", entry.name, max_parameter_bytes);
}

CUmodule load(Driver& driver, const void* image) {
  Context& context = driver.current();
  const Settings& settings = driver.settings;
  require(image != nullptr, CUDA_ERROR_INVALID_VALUE, "the image is null");
  const std::string_view text = static_cast<const char*>(image);
  if (!settings.ptx_folder.empty()) save(settings.ptx_folder, text);
  const ptx::Syntax syntax = ptx::parse(text);
  require(syntax.version <= newest_ptx(settings.driver_version), CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
          "PTX {}.{} is newer than the driver", syntax.version / 10, syntax.version % 10);
  require(syntax.target <= static_cast<unsigned>(settings.architecture), CUDA_ERROR_INVALID_PTX,
          "sm_{} is newer than the device", syntax.target);
  const auto module = std::make_shared<Module>(Module{context});
  try {
    module->program = ptx::decode(syntax, [&](Region::Kind kind, std::uint64_t bytes) {
      return module->variables.emplace_back(driver.memory.allocate(kind, context.device, bytes));
    });
    check_limits(module->program);
  } catch (const Failure&) {
    free_variables(driver.memory, *module);
    throw;
  }
  const int shared_left = max_shared_bytes - static_cast<int>(module->program.static_shared_bytes);
  for (const ptx::Entry& entry : module->program.entries)
    module->functions.push_back(
        driver.functions.add(std::make_shared<Function>(Function{context, module, entry, shared_left})));
  return driver.modules.add(module);
}

// One of the logs that the options of cuModuleLoadDataEx ask for.
struct Log {
  void write(const char* text) const {
    if (!buffer || !size) return;
    const auto room = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(*size));
    std::snprintf(buffer, room, "%s", text);
    *size = reinterpret_cast<void*>(room == 0 ? 0 : std::string_view(buffer).size());
  }

  char* buffer = nullptr;
  void** size = nullptr;  // The option's value is the size itself: the room going in, the bytes filled coming out.
};

CUmodule load_with_options(Driver& driver, const void* image, unsigned count, CUjit_option* options, void** values) {
  CUmodule result = nullptr;
  require(count == 0 || (options && values), CUDA_ERROR_INVALID_VALUE, "the options are null");
  Log information, errors;
  for (unsigned index = 0; index < count; ++index) {
    switch (options[index]) {
      case CU_JIT_INFO_LOG_BUFFER: information.buffer = static_cast<char*>(values[index]); break;
      case CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES: information.size = &values[index]; break;
      case CU_JIT_ERROR_LOG_BUFFER: errors.buffer = static_cast<char*>(values[index]); break;
      case CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES: errors.size = &values[index]; break;
      default: fail(CUDA_ERROR_INVALID_VALUE, "option {} is not known", static_cast<int>(options[index]));
    }
  }
  information.write("");
  try {
    result = load(driver, image);
  } catch (const Failure& failure) {
    errors.write(failure.what());
    throw;
  }
  errors.write("");
  return result;
}

void unload(Driver& driver, CUmodule handle) {
  require(&driver.modules[handle]->context == &driver.current(), CUDA_ERROR_INVALID_CONTEXT,
          "the module is not of the current context");
  const std::shared_ptr<Module> module = driver.modules.remove(handle);
  for (CUfunction function : module->functions) driver.functions.remove(function);
  free_variables(driver.memory, *module);
}

CUfunction function_named(Driver& driver, CUmodule handle, const char* name) {
  const Module& module = *driver.modules[handle];
  module.context.throw_sticky_error();
  require(name != nullptr, CUDA_ERROR_INVALID_VALUE, "the name is null");
  const std::vector<ptx::Entry>& entries = module.program.entries;
  const auto found = std::ranges::find(entries, name, &ptx::Entry::name);
  require(found != entries.end(), CUDA_ERROR_NOT_FOUND, "the module has no entry '{}'", name);
  return module.functions[static_cast<std::size_t>(found - entries.begin())];
}

}  // namespace

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return guarded("cuModuleLoadData", [&](Driver& driver) {
    CUmodule& result = output(module);
    result = load(driver, image);
  });
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count, CUjit_option* options, void** values) {
  return guarded("cuModuleLoadDataEx", [&](Driver& driver) {
    CUmodule& result = output(module);
    result = load_with_options(driver, image, count, options, values);
  });
}

CUresult cuModuleUnload(CUmodule handle) {
  return guarded("cuModuleUnload", [&](Driver& driver) { unload(driver, handle); });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule handle, const char* name) {
  return guarded("cuModuleGetFunction",
                 [&](Driver& driver) { output(function) = function_named(driver, handle, name); });
}

CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option* options, void** values, unsigned count,
                           CUlibraryOption* /*more_options*/, void** /*more_values*/, unsigned more_count) {
  return guarded("cuLibraryLoadData", [&](Driver& driver) {
    CUlibrary& result = output(library);
    require(more_count == 0, CUDA_ERROR_NOT_SUPPORTED, "a library's own options are not implemented");
    result = driver.libraries.add(std::make_shared<Library>(load_with_options(driver, image, count, options, values)));
  });
}

CUresult cuLibraryUnload(CUlibrary handle) {
  return guarded("cuLibraryUnload", [&](Driver& driver) {
    unload(driver, driver.libraries[handle]->module);
    const std::shared_ptr<Library> library = driver.libraries.remove(handle);
    for (CUkernel kernel : library->kernels) driver.kernels.remove(kernel);
  });
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary handle, const char* name) {
  return guarded("cuLibraryGetKernel", [&](Driver& driver) {
    Library& library = *driver.libraries[handle];
    output(kernel) = library.kernels.emplace_back(
        driver.kernels.add(std::make_shared<Kernel>(function_named(driver, library.module, name))));
  });
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel handle) {
  return guarded("cuKernelGetFunction", [&](Driver& driver) {
    CUfunction found = driver.kernels[handle]->function;
    require(&driver.functions[found]->context == &driver.current(), CUDA_ERROR_NOT_SUPPORTED,
            "loading a library into a second context is not implemented");
    output(function) = found;
  });
}
