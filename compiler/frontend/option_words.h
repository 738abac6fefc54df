// Cuts a string of build options into words.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace heddle::compiler {

// White space parts them, unless it is quoted or follows a backslash. Double quotes are removed, and \" is one that
// stays. Unlike in a shell, other backslashes stay, and so do the single quotes of a C character constant in a -D
// value. Throws InvalidOption.
std::vector<std::string> option_words(std::string_view options);

}  // namespace heddle::compiler
