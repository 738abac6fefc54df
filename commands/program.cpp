#include "commands/program.h"

namespace heddle::commands {
namespace {

std::atomic<std::uint64_t> kernels_made = 0;

}  // namespace

Program::Program(std::shared_ptr<compiler::Executable> executable, const Target& target,
                 std::shared_ptr<const runtime::PortableProgram> portable)
    : target(target),
      executable_(std::move(executable)),
      portable_(std::move(portable)),
      variables_(runtime::Handle::wrap(executable_->program_variables())) {
  variables_->on_release([kept = executable_] {});
  if (!executable_->variables_can_move()) variables_->expose(runtime::Handle::Exposure::fixed_address);
  const std::string digest = executable_->digest();
  for (const compiler::KernelInfo& kernel : executable_->kernels())
    records_.emplace_back(compiler::KernelId(static_cast<std::uint32_t>(records_.size())), kernel, kernels_made++,
                          target.models ? target.models->timings(digest + " " + kernel.name)
                                        : std::make_shared<runtime::Timings>(std::vector{runtime::KindId{}}),
                          std::vector<KernelRecord::OnNode>(target.nodes));
}

}  // namespace heddle::commands
