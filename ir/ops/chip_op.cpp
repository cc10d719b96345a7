#include "ir/ops/chip_op.h"

#include <utility>

#include "ir/ops/model.h"
#include "support/overloaded.h"

namespace tw {
namespace {

/// The first op from `Index` on that has `type` by default.
template <std::size_t Index = 0>
ChipOp::Any first_of_type(OpKind type) {
  if constexpr (Index < std::variant_size_v<ChipOp::Any>) {
    std::variant_alternative_t<Index, ChipOp::Any> own;
    return own.kind() == type ? std::move(own) : first_of_type<Index + 1>(type);
  } else {
    if (is_sfpu(type)) return chip::Function{type};
    if (is_binary(type)) return chip::Binary{type};
    ensure(is_copy(type), "an op's type is missing from ChipOp::Any");
    return chip::Copy{type};
  }
}

}  // namespace

ChipOp::ChipOp(OpKind type) : any(first_of_type(type)) {}

const chip::Product* ChipOp::product() const {
  return std::visit(
      Overloaded{[](const std::derived_from<chip::Product> auto& own) -> const chip::Product* {
                   return &own;
                 },
                 [](const auto&) -> const chip::Product* { return nullptr; }},
      any);
}

chip::Product* ChipOp::product() {
  return const_cast<chip::Product*>(std::as_const(*this).product());
}

OpKind ChipOp::type() const {
  return std::visit([](const auto& own) { return own.kind(); }, any);
}

std::string_view ChipOp::label() const {
  return is<chip::SparseMatmul>() ? "sparse matmul" : name_of(type());
}

OpTraits ChipOp::traits() const { return (*this)->traits(*this); }

OperandRole ChipOp::role(int operand) const { return (*this)->role(*this, operand); }

const chip::Model* ChipOp::operator->() const {
  return std::visit([](const auto& own) { return &own.model(); }, any);
}

bool ChipOp::operator==(const ChipOp& other) const = default;

}  // namespace tw
