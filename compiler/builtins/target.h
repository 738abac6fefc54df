// The kinds of processor that the built-in library is made for.
#pragma once

namespace heddle::compiler {

enum class Target { cpu, gpu };

}  // namespace heddle::compiler
