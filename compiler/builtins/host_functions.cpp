#include "compiler/builtins/host_functions.h"

#include <algorithm>
#include <array>

// SLEEF's functions that library/cpu.cl calls, with their accuracy class. Its header hides the wide ones from a file
// that is not compiled for their instruction set, and only their addresses are wanted here.
#define SLEEF_FUNCTIONS(X) \
  X(atan2, u35) X(cbrt, u10) X(cos, u35) X(erf, u10) X(erfc, u15) X(lgamma, u10) X(sin, u35) X(tan, u35)

#if defined(__x86_64__)
#define FLOAT_FORMS(F, name, ulp) F(name##f_##ulp) F(name##f4_##ulp) F(name##f8_##ulp) F(name##f16_##ulp)
#define DOUBLE_FORMS(F, name, ulp) F(name##_##ulp) F(name##d2_##ulp) F(name##d4_##ulp) F(name##d8_##ulp)
#else
#define FLOAT_FORMS(F, name, ulp) F(name##f_##ulp) F(name##f4_##ulp)
#define DOUBLE_FORMS(F, name, ulp) F(name##_##ulp) F(name##d2_##ulp)
#endif

#define DECLARE_FORM(symbol) extern "C" void Sleef_##symbol();
#define DECLARE(name, ulp) FLOAT_FORMS(DECLARE_FORM, name, ulp) DOUBLE_FORMS(DECLARE_FORM, name, ulp)
SLEEF_FUNCTIONS(DECLARE)

namespace heddle::compiler {
namespace {

struct Form {
  std::string_view name;
  void (*address)() = nullptr;
};

// The scalar form, then those for registers of 128, 256 and 512 bits.
using Forms = std::array<Form, 4>;

#define FORM(symbol) Form{"Sleef_" #symbol, Sleef_##symbol},
#define FORMS(name, ulp) Forms{FLOAT_FORMS(FORM, name, ulp)}, Forms{DOUBLE_FORMS(FORM, name, ulp)},
constexpr std::array functions{SLEEF_FUNCTIONS(FORMS)};

}  // namespace

std::optional<std::string> vector_variant(std::string_view scalar, unsigned register_bits) {
  const auto* found = std::ranges::find(functions, scalar, [](const Forms& forms) { return forms[0].name; });
  if (found == functions.end()) return std::nullopt;
  const Form& form = (*found)[register_bits == 128 ? 1 : register_bits == 256 ? 2 : 3];
  if (!form.address) return std::nullopt;
  return std::string(form.name);
}

std::optional<std::uintptr_t> host_function_address(std::string_view name) {
  for (const Forms& forms : functions) {
    const auto* form = std::ranges::find(forms, name, &Form::name);
    if (form != forms.end() && form->address) return reinterpret_cast<std::uintptr_t>(form->address);
  }
  return std::nullopt;
}

}  // namespace heddle::compiler
