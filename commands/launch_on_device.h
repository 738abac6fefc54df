// One run of a launch on an accelerator.
#pragma once

#include "commands/launch.h"

namespace heddle::commands {

// Which of the kernel's two PTX modules the launch's range and pointers allow. Its indices may still rule out the
// plain.
compiler::PtxVariant ptx_variant(const Launch& launch);

bool is_loaded(const Launch& launch, runtime::NodeId gpu);  // Its code.
// As Work::on_device.
std::unique_ptr<runtime::DeviceRun> load_launch(const Launch& launch, runtime::NodeId node,
                                                const runtime::Accelerator& device);
// As Work::repeat_on.
runtime::Work::Repeat repeat_launch(const Launch& launch, runtime::NodeId node);

}  // namespace heddle::commands
