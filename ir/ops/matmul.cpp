#include "ir/ops/matmul.h"

#include <algorithm>

#include "ir/ops/kernel_rules.h"
#include "ir/ops/model.h"
#include "ir/ops/product_model.h"

namespace tw::chip {
namespace {

class MatmulModel : public ProductModel {
  OpTraits traits(const ChipOp& kind) const override {
    OpTraits traits = ProductModel::traits(kind);
    traits.pads = true;
    return traits;
  }
};

}  // namespace

const Model& Matmul::model() { return only<MatmulModel>(); }

}  // namespace tw::chip
