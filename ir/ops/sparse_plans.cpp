#include "ir/ops/sparse_plans.h"

#include <mutex>
#include <unordered_map>
#include <utility>

#include "support/hash.h"

namespace tw {
namespace {

class Plans {
 public:
  struct Entry {
    std::weak_ptr<const SparseMatrix> matrix;  // Another may come to lie at its address.
    SparseBlocking blocking;
    std::shared_ptr<const SparsePlan> plan;
  };

  std::optional<Entry> find(std::uint64_t key) {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(key);
    return found != entries_.end() ? std::optional(found->second) : std::nullopt;
  }

  void add(std::uint64_t key, Entry entry) {
    constexpr std::int64_t kMostBytes = 32 << 20;
    constexpr std::int64_t kEntryBytes = 512;
    const Blocking& output = entry.blocking.output;
    const std::int64_t bytes =
        kEntryBytes + (entry.plan ? std::int64_t{4} * output.t * output.grid.rows : 0);
    const std::scoped_lock lock(mutex_);
    bytes_ += bytes;
    if (bytes_ > kMostBytes) {
      entries_.clear();
      bytes_ = bytes;
    }
    entries_[key] = std::move(entry);
  }

 private:
  std::mutex mutex_;
  std::unordered_map<std::uint64_t, Entry> entries_;
  std::int64_t bytes_ = 0;
};

}  // namespace

std::shared_ptr<const SparsePlan> remembered_plan(const std::shared_ptr<const SparseMatrix>& matrix,
                                                  SparseBlocking blocking) {
  static Plans plans;
  // Columns have no part in the encoding.
  Blocking& output = blocking.output;
  output.grid.cols = output.mblock.cols = output.ublock.cols = 1;
  const std::uint64_t key =
      Hasher()
          .add(std::hash<const SparseMatrix*>()(matrix.get()), output.grid.rows, output.t,
               output.mblock.rows, output.ublock.rows, blocking.m_k, blocking.u_kt,
               blocking.activation_copies)
          .digest();
  if (const auto known = plans.find(key);
      known && known->blocking == blocking && known->matrix.lock() == matrix)
    return known->plan;
  std::shared_ptr<const SparsePlan> plan;
  if (std::optional<SparsePlan> made = plan_sparse(*matrix, blocking))
    plan = std::make_shared<const SparsePlan>(std::move(*made));
  plans.add(key, {matrix, blocking, plan});
  return plan;
}

}  // namespace tw
