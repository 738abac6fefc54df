// Calls of OpenCL C's built-in functions, by the names that Clang would give them.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <string>
#include <string_view>
#include <vector>

namespace heddle::compiler::spirv {

// A value, and what its LLVM type does not say of its type in OpenCL C.
struct Argument {
  llvm::Value* value = nullptr;
  // As the Itanium ABI writes the type, a layer at a time: {"P", "U3AS1K", "Dv4_", "f"}.
  std::vector<std::string> layers;
};

Argument number_argument(llvm::Value* value, bool is_signed);
inline Argument signed_argument(llvm::Value* value) { return number_argument(value, true); }
inline Argument unsigned_argument(llvm::Value* value) { return number_argument(value, false); }
// Of an enumeration, or of one of OpenCL's own types: "memory_scope", "ocl_event".
Argument named_argument(llvm::Value* value, std::string_view type);

enum class Pointee { writable, constant, atomic };
Argument pointer_argument(llvm::Value* pointer, const llvm::Type* numbers, bool is_signed, Pointee pointee);

bool has_builtin(std::string_view name, llvm::ArrayRef<Argument> arguments);

// These refuse a function that the library lacks.
llvm::Value* call_builtin(llvm::IRBuilder<>& builder, std::string_view name, llvm::Type* result,
                          llvm::ArrayRef<Argument> arguments = {});
llvm::Value* call_unmangled(llvm::IRBuilder<>& builder, const std::string& symbol, llvm::Type* result,
                            llvm::ArrayRef<llvm::Value*> arguments);

// Declares it if need be.
llvm::Function& library_function(llvm::Module& module, const std::string& symbol, llvm::FunctionType* type);
llvm::CallInst* call_function(llvm::IRBuilder<>& builder, llvm::Function& callee,
                              llvm::ArrayRef<llvm::Value*> arguments);

}  // namespace heddle::compiler::spirv
