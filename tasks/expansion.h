// The call of a recursive task's split function, and what its children may do.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "tasks/root.h"

namespace heddle::tasks {

class TypedWork;

// What a recursive task keeps for its children.
struct Bequest {
  struct Argument {
    Loan loan;                                      // Once it is submitted. Of a Reduction, the partial result.
    std::shared_ptr<detail::Attachment> reduction;  // The one to repeat on that.
    detail::Piece scratch{};                        // It has neither values nor order, so children share it.
  };

  Bequest(const detail::Type& type, std::span<const detail::Argument> given, const detail::Options& its_options);

  std::vector<Argument> arguments;
  detail::Options options;  // With no `after`.
};

// Children use borrowed roots, whose orders have only them. That is enough, since all that came before their parent
// has executed, and all that comes after follows the parent or the children that the graph finds in those orders.
class Expansion {
 public:
  Expansion(const TypedWork& work, const Bequest& bequest);

  static Expansion* current();  // The one that this thread is in, or null.

  void run(const Worker& worker);

  ExpansionId id() const { return id_; }
  runtime::Task& task() const;

  // These refuse what a child may not do. The second moves the use to the borrowed root.
  detail::Options options_for_child(const detail::Options& given) const;
  void admit(BoxAccess& use, const detail::Type& child, std::size_t index) const;

 private:
  struct Borrowed {
    std::shared_ptr<detail::Root> root;
    BoxSet declared;
    BoxSet writable;
  };

  detail::Lent borrow(std::size_t index);
  void give_back();

  const ExpansionId id_;
  const TypedWork& work_;
  const Bequest& bequest_;
  std::vector<Borrowed> borrowed_;
};

}  // namespace heddle::tasks
