// heddle info: the machine as Heddle sees it, and what is wrong with the installation.
#include <unistd.h>

#include <array>

#include "cli/commands.h"
#include "cli/installation.h"
#include "cli/report.h"
#include "cli/vendors.h"
#include "commands/memory_work.h"
#include "compiler/compiler.h"
#include "cuda/gpus.h"
#include "platform/hardware.h"
#include "platform/platform.h"
#include "support/private_files.h"

namespace heddle::cli {
namespace {

using runtime::NodeId;

// Bytes a second to the node and back from it, through the runtime's own transfers. Empty if they did not happen.
Json measure_link(NodeId node) {
  constexpr std::size_t bytes = 8 << 20;
  constexpr int rounds = 3;
  const runtime::CoreRange cores{0, platform::hardware().cpu.cores};
  const auto queue = make_ref<runtime::Queue>(runtime::WorkerSet{runtime::only(node), cores}, runtime::QueueOptions{});
  const auto handle = runtime::Handle::allocate(bytes);
  const std::array all{runtime::Slice{{*handle, 0}, bytes}};
  const std::array pattern{std::byte{1}, std::byte{2}};
  const auto time = [&](runtime::WorkPtr work) {
    const Clock::time_point began = Clock::now();
    platform::runtime().wait(*platform::runtime().submit(*queue, std::move(work)));
    return std::chrono::duration<double>(Clock::now() - began).count();
  };
  const auto overwrite = [&](runtime::Affinity affinity) {
    const Ref<runtime::Work> fill = commands::fill(all.front(), pattern);
    fill->traits.affinity = affinity;
    time(fill);
  };

  double to = INFINITY;
  double from = INFINITY;
  for (int round = 0; round < rounds; ++round) {
    overwrite(runtime::Affinity::host);
    to = std::min(to, time(commands::migrate(all, runtime::only(node), true)));
    overwrite(runtime::Affinity::compute);
    from = std::min(from, time(commands::migrate(all, {}, true)));
  }
  const runtime::WorkerStatistics moved = platform::runtime().pipeline().statistics()[node.index()];
  if (std::min(moved.bytes_in, moved.bytes_out) < rounds * bytes) return nullptr;
  return {{"bytes_per_second_to", std::round(bytes / to)}, {"bytes_per_second_from", std::round(bytes / from)}};
}

Json workers(Json& problems) {
  const platform::Hardware& hardware = platform::hardware();
  Json list = Json::array();
  const auto add = [&](const std::string& model, const Json& units, const Json& memory_bytes) {
    const NodeId node{static_cast<std::uint32_t>(list.size())};
    const std::string name = platform::worker_name(node);
    const Json link = node == runtime::host_node ? Json() : measure_link(node);
    if (node != runtime::host_node && link.is_null()) problems.push_back(name + " took no data; see HEDDLE_LOG=warn");
    list.push_back(
        {{"name", name}, {"model", model}, {"compute_units", units}, {"memory_bytes", memory_bytes}, {"link", link}});
  };
  add(hardware.cpu.model, hardware.cpu.cores, hardware.cpu.memory_bytes);
  for (const runtime::Accelerator& accelerator : hardware.accelerators)
    add(accelerator.description.model, accelerator.description.compute_units, accelerator.description.memory_bytes);
  return list;
}

std::size_t numa_nodes(const cpu::Topology& cpu) {
  std::vector<cpu::NumaNode> distinct;
  for (const cpu::NumaNode& node : cpu.numa_nodes)
    if (std::ranges::count(distinct, node) == 0) distinct.push_back(node);
  return std::max<std::size_t>(distinct.size(), 1);
}

Json why_no_gpu() {
  if (platform::hardware().gpus.any()) return nullptr;
  if (settings().devices == DeviceChoice::cpu) return "HEDDLE_DEVICES is cpu";
  if (settings().workers.gpus == 0U) return "HEDDLE_GPUS is 0";
  return cuda::why_no_gpu();
}

Json platforms(Json& problems, Json& notes) {
  if (const Vendor own = probe_vendor(icd_library()); !own.error.empty())
    problems.push_back("Heddle's library does not load: " + own.error);
  Json list = Json::array();
  bool lists_heddle = false;
  std::error_code ignored;
  for (const Vendor& vendor : installed_vendors()) {
    lists_heddle |= vendor.is_heddle();
    if (!vendor.error.empty())
      (vendor.is_heddle() ? problems : notes).push_back(vendor.complaint());
    else if (vendor.is_heddle() && !std::filesystem::equivalent(vendor.library, icd_library(), ignored))
      notes.push_back("programs get another copy of Heddle, unless `heddle run` starts them: " + vendor.library);
    if (vendor.error.empty()) list.push_back({{"name", vendor.platform}, {"library", vendor.library}});
  }
  const bool is_wheel = std::filesystem::exists(library_folder() / "heddle" / "libheddle-pyopencl.so", ignored);
  if (!lists_heddle && is_wheel)
    notes.push_back("PyOpenCL's wheel finds Heddle in this Python environment. Other programs need `heddle run`");
  else if (!lists_heddle)
    notes.push_back(
        fmt::format("no vendors file in {} names Heddle, so only `heddle run` gives it to programs. To "
                    "list it for all, put the line {} in a file heddle.icd there",
                    vendors_folder().string(), icd_library().string()));
  if (const char* folder = std::getenv("OCL_ICD_VENDORS");
      folder && std::filesystem::is_directory(folder, ignored) && !std::string_view(folder).ends_with('/'))
    notes.push_back("NVIDIA's loader finds no platform unless OCL_ICD_VENDORS ends in a slash");
  return list;
}

Json describe() {
  Json problems = Json::array();
  Json notes = Json::array();
  const ParsedSettings parsed = parse_settings([](const char* name) { return std::getenv(name); });
  Json values = Json::object();
  for (const auto& [name, value] : parsed.values) values[name] = value;
  values["HEDDLE_SCHEDULER"] = platform::policy().name;
  for (const std::string& complaint : parsed.complaints) problems.push_back(complaint);
  if (const std::optional<std::string> complaint = platform::complaint_about_policy()) problems.push_back(*complaint);

  try {
    compiler::open_compiler({});
  } catch (const compiler::Error& error) {
    problems.push_back(error.what());
  }
  const std::string& cache = settings().cache_folder;
  if (access(cache.c_str(), F_OK) == 0 && !is_private_folder(cache))
    problems.push_back(cache + " is not used as a cache, since another user can write it");

  const cpu::Topology& cpu = platform::hardware().cpu;
  Json devices = Json::array();
  for (const platform::Device& device : platform::devices()) devices.push_back(device.name);
  if (devices.empty()) problems.push_back("HEDDLE_DEVICES asks for devices that are not there");
  Json report{
      {"release", HEDDLE_VERSION},
      {"library", icd_library().string()},
      {"topology", {{"processors", cpu.processors}, {"numa_nodes", numa_nodes(cpu)}, {"cache_bytes", cpu.cache_bytes}}},
      {"workers", workers(problems)},
      {"why_no_gpu", why_no_gpu()},
      {"devices", devices},
      {"settings", values},
      {"platforms", platforms(problems, notes)}};
  report["notes"] = notes;
  report["problems"] = problems;
  return report;
}

void print_text(const Json& report) {
  const Json& topology = report["topology"];
  fmt::print("Heddle {}, {}\n\nTopology\n  processors {}\n  NUMA nodes: {}; last-level cache: {}\n",
             text(report["release"]), text(report["library"]), text(topology["processors"]),
             text(topology["numa_nodes"]), size_text(topology["cache_bytes"]));
  fmt::print("\nWorkers, each with its memory node\n");
  for (const Json& worker : report["workers"]) {
    fmt::print("  {:8} {}: {} compute units, {}", text(worker["name"]), text(worker["model"]),
               text(worker["compute_units"]), size_text(worker["memory_bytes"]));
    if (const Json& link = worker["link"]; !link.is_null())
      fmt::print("; link {}/s to it, {}/s from it", size_text(link["bytes_per_second_to"]),
                 size_text(link["bytes_per_second_from"]));
    fmt::print("\n");
  }
  if (!report["why_no_gpu"].is_null()) fmt::print("  No GPU: {}\n", text(report["why_no_gpu"]));
  fmt::print("\nOpenCL devices\n");
  for (const Json& device : report["devices"]) fmt::print("  {}\n", text(device));
  fmt::print("\nSettings\n");
  for (const auto& setting : report["settings"].items())
    fmt::print("  {:20}{}\n", setting.key(), text(setting.value()).empty() ? "-" : text(setting.value()));
  fmt::print("\nInstalled platforms\n");
  for (const Json& platform : report["platforms"])
    fmt::print("  {} ({})\n", text(platform["name"]), text(platform["library"]));
  fmt::print("{}\n", report["platforms"].empty() ? "  none\n" : "");
  for (const Json& note : report["notes"]) fmt::print("Note: {}\n", text(note));
  for (const Json& problem : report["problems"]) fmt::print("Problem: {}\n", text(problem));
  if (report["problems"].empty()) fmt::print("No problems found.\n");
}

}  // namespace

int info(bool json) {
  const Json report = describe();
  json ? print_json(report) : print_text(report);
  return report["problems"].empty() ? 0 : 1;
}

}  // namespace heddle::cli
