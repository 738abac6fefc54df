// Asks Clang for every overload that it would declare to a program, and looks for each in the library.
#include <clang/AST/Mangle.h>
#include <clang/Frontend/ASTUnit.h>
#include <clang/Sema/Lookup.h>
#include <clang/Tooling/Tooling.h>
#include <gmock/gmock.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "compiler/builtins/archive.h"
#include "compiler/builtins/host_functions.h"
#include "compiler/features.h"

namespace heddle::compiler {
namespace {

using Names = std::set<std::string>;

// Every word of Clang's long header, which names all built-in functions among them.
Names candidate_names() {
  const auto header = llvm::MemoryBuffer::getFile(HEDDLE_CLANG_RESOURCES "/include/opencl-c.h");
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(header.get()->getBuffer(), words, " \t\n(),;*");
  return {words.begin(), words.end()};
}

Names declared_overloads(const std::string& standard) {
  std::string enabled = "-cl-ext=-all";
  for (const std::string_view name : language_extensions) enabled.append(",+").append(name);
  for (const std::string_view name : language_features) enabled.append(",+").append(name);
  const std::unique_ptr<clang::ASTUnit> unit = clang::tooling::buildASTFromCodeWithArgs(
      "", {"--target=spir64", "-cl-std=" + standard, "-resource-dir", HEDDLE_CLANG_RESOURCES, "-Xclang", enabled},
      "empty.cl");

  clang::ASTContext& context = unit->getASTContext();
  clang::ASTNameGenerator mangler(context);
  Names overloads;
  for (const std::string& name : candidate_names()) {
    clang::LookupResult found(unit->getSema(), &context.Idents.get(name), {}, clang::Sema::LookupOrdinaryName);
    if (context.Idents.get(name).getBuiltinID() != 0 || !unit->getSema().LookupBuiltin(found)) continue;
    for (const clang::NamedDecl* overload : found) overloads.insert(mangler.getName(overload));
  }
  return overloads;
}

bool is_only_approximated(const llvm::GlobalValue& function) {
  return function.getName().starts_with("llvm.") && llvm::all_of(function.users(), [](const llvm::User* call) {
           return llvm::isa<llvm::FPMathOperator>(call) && llvm::cast<llvm::FPMathOperator>(call)->hasApproxFunc();
         });
}

// Follows the library's own references, and gives those that lead nowhere.
Names undefined_from(const Names& wanted, Target target) {
  Names seen = wanted, undefined;
  llvm::LLVMContext context;
  std::map<const char*, std::unique_ptr<llvm::Module>> pieces;
  for (std::vector<std::string> pending(wanted.begin(), wanted.end()); !pending.empty();) {
    const std::string name = std::move(pending.back());
    pending.pop_back();
    const std::optional<std::string_view> bitcode = piece_defining(name, target);
    if (!bitcode) {
      undefined.insert(name);
      continue;
    }
    std::unique_ptr<llvm::Module>& piece = pieces[bitcode->data()];
    if (piece) continue;
    piece = llvm::cantFail(llvm::parseBitcodeFile(llvm::MemoryBufferRef(*bitcode, name), context));
    for (const llvm::GlobalValue& value : piece->global_values()) {
      if (!value.isDeclaration() || is_only_approximated(value)) continue;
      if (seen.insert(value.getName().str()).second) pending.push_back(value.getName().str());
    }
  }
  return undefined;
}

// A GPU has no maths library for these to become calls of, only approximate instructions.
const auto is_transcendental_intrinsic = testing::ContainsRegex("^llvm\\.(exp|log|pow|sin|cos|tan|ldexp|frexp)");
const auto is_intrinsic = testing::AllOf(testing::StartsWith("llvm."), testing::Not(is_transcendental_intrinsic));
const auto is_primitive = testing::MatchesRegex(
    "__heddle_((local|group|global)_id|(enqueued_local|local|global)_size|group_count|global_offset|dimensions|"
    "is_local|is_private|barrier|sub_group_(size|id|lane|barrier)|shuffle(_long)?|ballot)");
MATCHER(IsHostFunction, "") { return host_function_address(arg) && vector_variant(arg, 128); }

using Completeness = testing::TestWithParam<const char*>;

TEST_P(Completeness, EveryOverloadThatClangDeclaresIsDefinedOnBothTargets) {
  const Names overloads = declared_overloads(GetParam());
  ASSERT_GT(overloads.size(), 8000);
  for (const std::string& name : undefined_from(overloads, Target::gpu)) {
    EXPECT_THAT(name, testing::AnyOf(is_intrinsic, is_primitive));
  }
  for (const std::string& name : undefined_from(overloads, Target::cpu)) {
    EXPECT_THAT(name, testing::AnyOf(is_intrinsic, is_primitive, IsHostFunction()));
  }
}

INSTANTIATE_TEST_SUITE_P(Builtins, Completeness, testing::Values("CL1.1", "CL1.2", "CL2.0", "CL3.0"));

}  // namespace
}  // namespace heddle::compiler
