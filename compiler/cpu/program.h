// A program's CPU code: the variants of each kernel, made as launches call for them.
#pragma once

#include <llvm/IR/Module.h>

#include <atomic>
#include <forward_list>
#include <mutex>
#include <span>

#include "compiler/compiler.h"
#include "compiler/cpu/jit.h"
#include "compiler/cpu/pipeline.h"
#include "compiler/ir/context.h"

namespace heddle::compiler {

class CpuProgram {
 public:
  // `module` is in `context`, as describe_kernels leaves it; `kernels` outlives this object.
  CpuProgram(std::unique_ptr<Context> context, std::unique_ptr<llvm::Module> module,
             std::span<const KernelInfo> kernels, Configuration configuration);

  std::size_t variable_bytes() const { return variable_bytes_; }
  CpuCode code(KernelId kernel, std::span<const std::byte> block);

 private:
  // A list that one thread at a time adds to, while any number read it without a lock.
  template <class T>
  class Published {
   public:
    template <class Test>
    T* find(Test test) const {
      for (Node* node = head_.load(std::memory_order_acquire); node; node = node->next)
        if (test(node->value)) return &node->value;
      return nullptr;
    }
    template <class... Arguments>
    T& add(Arguments&&... arguments) {
      Node& node = nodes_.emplace_front(head_.load(std::memory_order_relaxed), std::forward<Arguments>(arguments)...);
      ++size_;
      head_.store(&node, std::memory_order_release);
      return node.value;
    }
    std::size_t size() const { return size_; }

   private:
    struct Node {
      template <class... Arguments>
      explicit Node(Node* next, Arguments&&... arguments) : next(next), value{std::forward<Arguments>(arguments)...} {}
      Node* next;
      T value;
    };
    std::forward_list<Node> nodes_;
    std::atomic<Node*> head_ = nullptr;
    std::atomic<std::size_t> size_ = 0;
  };

  struct Code {
    Packing packing;
    CpuCode::Entry entry;
    Frame frame;
    bool has_barriers;
  };
  struct Variant {
    PreparedKernel prepared;
    Published<Code> codes;
  };

  Variant& variant_for(KernelId kernel, Specialisation specialisation);
  const Code& code_for(KernelId kernel, Variant& variant, const Packing& packing);
  const Host& host();
  void load_variables();

  const std::span<const KernelInfo> kernels_;
  const Configuration configuration_;
  std::size_t variable_bytes_ = 0;

  std::mutex compiling_;  // Guards all below, but for reading what is published.
  std::unique_ptr<Context> context_;
  std::unique_ptr<llvm::Module> module_;
  std::optional<Host> host_;
  JitLibrary library_;
  std::vector<const llvm::GlobalValue*> unloaded_variables_;
  unsigned entries_ = 0;
  std::vector<Published<Variant>> variants_;  // For each kernel.
};

}  // namespace heddle::compiler
