#include "compiler/builtins/host_functions.h"

#include <algorithm>
#include <array>

// SLEEF's functions that library/cpu.cl calls, with their accuracy class. Its header hides the wide ones from a file
// that is not compiled for their instruction set, and only their addresses are wanted here.
#define SLEEF_FUNCTIONS(X) X(atan2, u35) X(cbrt, u10) X(cos, u35) X(lgamma, u10) X(sin, u35) X(tan, u35)

// SLEEF promises that all the forms of one family give the same bits. Those of `finz` need FMA, and `cinz` do not.
#if defined(__x86_64__)
#define FLOAT_FORMS(F, name, ulp)                                                 \
  F(name##f_##ulp, finz_##name##f1_##ulp##purecfma, cinz_##name##f1_##ulp##purec) \
  F(name##f4_##ulp, finz_##name##f4_##ulp##avx2128, cinz_##name##f4_##ulp##sse2)  \
  F(name##f8_##ulp, finz_##name##f8_##ulp##avx2, cinz_##name##f8_##ulp##avx)      \
  F(name##f16_##ulp, finz_##name##f16_##ulp##avx512f, cinz_##name##f16_##ulp##avx512fnofma)
#define DOUBLE_FORMS(F, name, ulp)                                               \
  F(name##_##ulp, finz_##name##d1_##ulp##purecfma, cinz_##name##d1_##ulp##purec) \
  F(name##d2_##ulp, finz_##name##d2_##ulp##avx2128, cinz_##name##d2_##ulp##sse2) \
  F(name##d4_##ulp, finz_##name##d4_##ulp##avx2, cinz_##name##d4_##ulp##avx)     \
  F(name##d8_##ulp, finz_##name##d8_##ulp##avx512f, cinz_##name##d8_##ulp##avx512fnofma)
#define CAN_FUSE (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
#else
#define FLOAT_FORMS(F, name, ulp)                                                 \
  F(name##f_##ulp, finz_##name##f1_##ulp##purecfma, cinz_##name##f1_##ulp##purec) \
  F(name##f4_##ulp, finz_##name##f4_##ulp##advsimd, cinz_##name##f4_##ulp##advsimdnofma)
#define DOUBLE_FORMS(F, name, ulp)                                               \
  F(name##_##ulp, finz_##name##d1_##ulp##purecfma, cinz_##name##d1_##ulp##purec) \
  F(name##d2_##ulp, finz_##name##d2_##ulp##advsimd, cinz_##name##d2_##ulp##advsimdnofma)
#define CAN_FUSE true
#endif

#define DECLARE_FORM(symbol, fused, unfused) \
  extern "C" void Sleef_##fused();           \
  extern "C" void Sleef_##unfused();
#define DECLARE(name, ulp) FLOAT_FORMS(DECLARE_FORM, name, ulp) DOUBLE_FORMS(DECLARE_FORM, name, ulp)
SLEEF_FUNCTIONS(DECLARE)

namespace heddle::compiler {
namespace {

struct Form {
  std::string_view name;  // In a kernel's code.
  void (*fused)() = nullptr;
  void (*unfused)() = nullptr;
};

// The scalar form, then those for registers of 128, 256 and 512 bits.
using Forms = std::array<Form, 4>;

#define FORM(symbol, fused, unfused) Form{"Sleef_" #symbol, Sleef_##fused, Sleef_##unfused},
#define FORMS(name, ulp) Forms{FLOAT_FORMS(FORM, name, ulp)}, Forms{DOUBLE_FORMS(FORM, name, ulp)},
constexpr std::array functions{SLEEF_FUNCTIONS(FORMS)};

}  // namespace

std::optional<std::string> vector_variant(std::string_view scalar, unsigned register_bits) {
  const auto* found = std::ranges::find(functions, scalar, [](const Forms& forms) { return forms[0].name; });
  if (found == functions.end()) return std::nullopt;
  const Form& form = (*found)[register_bits == 128 ? 1 : register_bits == 256 ? 2 : 3];
  if (!form.fused) return std::nullopt;
  return std::string(form.name);
}

std::optional<std::uintptr_t> host_function_address(std::string_view name) {
  for (const Forms& forms : functions) {
    const auto* form = std::ranges::find(forms, name, &Form::name);
    if (form != forms.end() && form->fused)
      return reinterpret_cast<std::uintptr_t>(CAN_FUSE ? form->fused : form->unfused);
  }
  return std::nullopt;
}

}  // namespace heddle::compiler
