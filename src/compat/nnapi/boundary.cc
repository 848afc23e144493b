#include "compat/nnapi/boundary.h"

#include <cstdio>

#include "veery/error.h"

namespace veery::nnapi {

int report_exception(const char* function, ResultCode otherwise) noexcept {
  const auto report = [&](ResultCode code, const char* message) {
    // A short output is how callers learn a size.
    if (code != ANEURALNETWORKS_OUTPUT_INSUFFICIENT_SIZE)
      std::fprintf(stderr, "veery: %s: %s\n", function, message);
    return code;
  };
  try {
    throw;
  } catch (const Failure& failure) {
    return report(failure.code, failure.what());
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::cancelled) {
      return report(ANEURALNETWORKS_MISSED_DEADLINE_TRANSIENT,
                    "the execution outlasted its timeout");
    }
    if (error.kind() == ErrorKind::timed_out)
      return report(ANEURALNETWORKS_MISSED_DEADLINE_TRANSIENT, error.what());
    return report(error.kind() == ErrorKind::backend ? ANEURALNETWORKS_OP_FAILED : otherwise,
                  error.what());
  } catch (const std::bad_alloc&) {
    return report(ANEURALNETWORKS_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return report(ANEURALNETWORKS_OP_FAILED, error.what());
  }
}

Operand operand_of(const ANeuralNetworksOperandType& type) {
  expect_data(type.dimensionCount <= kMaxOperandRank,
              "an operand has at most {} dimensions, not {}", kMaxOperandRank, type.dimensionCount);
  expect_data(type.dimensions != nullptr || type.dimensionCount == 0, "the dimensions are null");
  Operand operand{static_cast<Type>(type.type),
                  {type.dimensions, type.dimensions + type.dimensionCount},
                  type.scale,
                  type.zeroPoint};
  check_type(operand);
  return operand;
}

}  // namespace veery::nnapi
