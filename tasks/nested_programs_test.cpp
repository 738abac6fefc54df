// Random programs of tasks within tasks, against a plain loop over their leaves.
#include <array>
#include <atomic>
#include <random>
#include <thread>

#include "tasks/testing.h"

namespace heddle {
namespace nested {

using Grid = Matrix<unsigned>;
using GridView = MatrixView<unsigned>;
using ConstGridView = MatrixView<const unsigned>;
constexpr std::size_t side = 6;

struct Region {
  std::size_t grid, top, bottom, left, right;

  bool overlaps(const Region& other) const {
    return grid == other.grid && top < other.bottom && other.top < bottom && left < other.right && other.left < right;
  }
  // Its part of a view or a handle that has the outer region.
  template <class Whole>
  Whole of(const Whole& whole, const Region& outer = {}) const {
    return whole.slice(by_rows, top - outer.top, bottom - outer.top)
        .slice(by_columns, left - outer.left, right - outer.left);
  }
};

enum class Kind { changes, overwrites, commutes, reduces };

// A leaf multiplies its target by its factor, and adds its number and the sum of its source. Any other step is its
// children. A step's source and target do not overlap.
struct Step {
  Kind kind;
  Region target, source;
  unsigned number;
  std::vector<Step> children;

  unsigned factor() const { return kind == Kind::changes ? 3 : kind == Kind::overwrites ? 0 : 1; }
};

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t limit) { return random_() % limit; }
  Region any_region() { return within({below(2), 0, side, 0, side}); }

  Step top_step() {
    for (;;)
      if (const Region target = any_region(), source = any_region(); !target.overlaps(source))
        return step(static_cast<Kind>(below(4)), target, source, below(4));
  }

 private:
  Region within(Region region) {
    for (auto [begin, end] : {std::tie(region.top, region.bottom), std::tie(region.left, region.right)}) {
      if (below(3) == 0) continue;
      begin += below(end - begin);
      end -= below(end - begin);
    }
    return region;
  }

  Step step(Kind kind, const Region& target, const Region& source, std::size_t depth) {
    Step made{kind, target, source, static_cast<unsigned>(random_())};
    if (depth == 0) return made;
    if (kind == Kind::overwrites) made.children.push_back(step(kind, target, within(source), below(depth)));
    for (std::size_t count = 1 + below(4); count != 0; --count) made.children.push_back(child_of(made, below(depth)));
    return made;
  }

  // A step that may run in any order must only add to its target.
  Step child_of(const Step& parent, std::size_t depth) {
    if (parent.kind == Kind::reduces) return step(Kind::reduces, parent.target, within(parent.source), depth);
    const Region target = within(parent.target);
    if (parent.kind == Kind::commutes)
      return step(below(2) == 0 ? Kind::commutes : Kind::reduces, target, within(parent.source), depth);
    const Region beside = within(parent.target);
    return step(static_cast<Kind>(below(4)), target, beside.overlaps(target) ? within(parent.source) : beside, depth);
  }

  std::mt19937 random_;
};

using Values = std::array<std::vector<unsigned>, 2>;

void run_in_a_loop(const Step& step, Values& values) {
  for (const Step& child : step.children) run_in_a_loop(child, values);
  if (!step.children.empty()) return;
  const auto for_each = [&](const Region& region, auto visit) {
    for (std::size_t row = region.top; row < region.bottom; ++row)
      for (std::size_t column = region.left; column < region.right; ++column)
        visit(values[region.grid][row * side + column]);
  };
  unsigned sum = step.number;
  for_each(step.source, [&](unsigned value) { sum += value; });
  for_each(step.target, [&](unsigned& value) { value = value * step.factor() + sum; });
}

void run_whole(GridView target, ConstGridView source, const Step* step) {
  for (const Step& child : step->children) {
    const bool reads_target = child.source.overlaps(step->target);
    run_whole(
        child.target.of(target, step->target),
        child.source.of<ConstGridView>(reads_target ? target : source, reads_target ? step->target : step->source),
        &child);
  }
  if (!step->children.empty()) return;
  unsigned sum = step->number;
  if (sum % 8 == 0) std::this_thread::sleep_for(std::chrono::microseconds(50));  // So that others may overtake it.
  for (std::size_t at = 0; at < source.size(); ++at) sum += source(at / source.columns(), at % source.columns());
  for (std::size_t row = 0; row < target.rows(); ++row)
    for (std::size_t column = 0; column < target.columns(); ++column)
      target(row, column) = target(row, column) * step->factor() + sum;
}

class Runner {
 public:
  void submit(const Step& step, const Grid& target, const Grid& source) {
    switch (step.kind) {
      case Kind::changes: return changes_.submit(step, target, source);
      case Kind::overwrites: return overwrites_.submit(step, target, source);
      case Kind::commutes: return commutes_.submit(step, target, source);
      case Kind::reduces: return reduces_.submit(step, Reduction<Grid>(target, zero_, add_), source);
    }
  }

  std::atomic<int> splits = 0;

 private:
  template <class Target>
  struct Types {
    explicit Types(Runner& runner) {
      const auto split = [&runner](const auto& target, const Grid& source, const Step* step) {
        ++runner.splits;
        for (const Step& child : step->children) runner.submit_child(*step, child, target, source);
      };
      either.cpu(run_whole).split(split, [](auto, auto, const Step* step) { return !step->children.empty(); });
      always.split(split);
      kernel.opencl(runner.program_, "leaf");
    }

    void submit(const Step& step, const auto& target, const Grid& source) const {
      if (step.number % 3 != 0)
        either(target, source, &step);
      else if (!step.children.empty())
        always(target, source, &step);
      else
        kernel.on(node(step.number / 3))(target, source, source.rows(), source.columns(), step.factor(), step.number);
    }

    TaskType<Target, Read<Grid>, const Step*> either{"either"}, always{"always"};
    TaskType<Target, Read<Grid>, std::size_t, std::size_t, unsigned, unsigned> kernel{"leaf"};
  };

  void submit_child(const Step& parent, const Step& child, const Grid& target, const Grid& source) {
    submit(child, child.target.of(target, parent.target),
           child.source.overlaps(parent.target) ? child.source.of(target, parent.target)
                                                : child.source.of(source, parent.source));
  }
  void submit_child(const Step& parent, const Step& child, const Reduction<Grid>& target, const Grid& source) {
    reduces_.submit(child, target, child.source.of(source, parent.source));
  }

  const OpenClProgram program_ = OpenClProgram::from_source(R"(
    #define AT(stride) (get_global_id(1) * stride + get_global_id(0))
    kernel void zero(global uint* x, ulong stride) { x[AT(stride)] = 0; }
    kernel void add(global uint* x, ulong xs, const global uint* y, ulong ys) { x[AT(xs)] += y[AT(ys)]; }
    kernel void leaf(global uint* x, ulong xs, const global uint* y, ulong ys, ulong rows, ulong columns, uint factor,
                     uint sum) {
      for (ulong at = 0; at < rows * columns; ++at) sum += y[at / columns * ys + at % columns];
      x[AT(xs)] = x[AT(xs)] * factor + sum;
    })");
  const TaskType<Write<Grid>> zero_ = TaskType<Write<Grid>>("zero grid").opencl(program_, "zero");
  const TaskType<ReadWrite<Grid>, Read<Grid>> add_ =
      TaskType<ReadWrite<Grid>, Read<Grid>>("add grids").opencl(program_, "add");
  Types<ReadWrite<Grid>> changes_{*this};
  Types<Write<Grid>> overwrites_{*this};
  Types<Commute<Grid>> commutes_{*this};
  Types<Reduction<Grid>> reduces_{*this};
};

void expect_region(const Region& region, const Grid& grid, const Values& expected) {
  const auto held = region.of(grid).acquire();
  for (std::size_t row = region.top; row < region.bottom; ++row)
    for (std::size_t column = region.left; column < region.right; ++column)
      ASSERT_EQ(held(row - region.top, column - region.left), expected[region.grid][row * side + column]);
}

TEST(Recursion, RandomNestedProgramsGiveWhatALoopDoes) {
  Runner runner;
  for (unsigned seed = 0; seed < 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Generator generator(seed);
    std::vector<Step> steps(25);
    Values expected{std::vector<unsigned>(side * side, 1), std::vector<unsigned>(side * side, 2)};
    std::vector<unsigned> home = expected[0];
    {
      const std::array grids{Grid(home, side, side), Grid(side, side)};
      std::ranges::copy(expected[1], &grids[1].acquire_to_write()(0, 0));
      for (Step& step : steps) {
        step = generator.top_step();
        run_in_a_loop(step, expected);
        runner.submit(step, step.target.of(grids[step.target.grid]), step.source.of(grids[step.source.grid]));
        if (const Region region = generator.any_region(); generator.below(12) == 0)
          expect_region(region, grids[region.grid], expected);
      }
      expect_region({1, 0, side, 0, side}, grids[1], expected);
    }
    EXPECT_EQ(home, expected[0]);
    wait_all();
  }
  EXPECT_GT(runner.splits, 300);
}

}  // namespace nested
}  // namespace heddle
