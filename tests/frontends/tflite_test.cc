// The .tflite reader on files that are written here: sound ones, odd ones and damaged ones.
#include <flatbuffers/flexbuffers.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <random>

#include "support/tflite_writer.h"
#include "veery/error.h"
#include "veery/session.h"

namespace veery::tflite {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

std::vector<float> run(const Bytes& bytes, const std::vector<float>& input) {
  Session session{Program(load(bytes))};
  assign_real_values(session.input(0), input);
  session.run();
  return real_values(session.output(0));
}

// A quantized depthwise convolution, in a file with several of the oddities that real ones have.
Bytes depthwise_model() {
  Writer w;
  const int input = w.tensor(Type::INT8, {1, 1, 2, 2}, {}, {{1}, {3}});
  const int weights = w.tensor(Type::INT8, {1, 1, 2, 2}, {1, 2, 3, 4}, {{1, 2}, {0, 0}, 3});
  const int bias = w.tensor(Type::INT32, {2}, raw(Ints{-50, 1}), {{1, 2}, {0, 0}, 3});
  const int sums = w.tensor(Type::INT8, {}, {}, {{1}, {0}});
  const int flat = w.tensor(Type::INT8, {}, {}, {{1}, {0}});
  const int output = w.floats({});
  w.add(Code::DEPTHWISE_CONV_2D, {input, weights, bias}, {sums},
        schema::CreateDepthwiseConv2DOptions(w.flat, schema::Padding::VALID, 1, 1, 0,
                                             schema::ActivationFunctionType::RELU));
  w.add(Code::RESHAPE, {sums}, {flat},
        schema::CreateReshapeOptions(w.flat, w.flat.CreateVector(Ints{-1})));
  w.add(Code::DEQUANTIZE, {flat}, {output});
  return w.finish({input}, {output});
}

Bytes detection_model() {
  flexbuffers::Builder options;
  options.Map([&] {
    for (const char* name : {"num_classes", "max_detections", "max_classes_per_detection",
                             "nms_iou_threshold", "y_scale", "x_scale", "h_scale", "w_scale"}) {
      options.Int(name, 1);
    }
  });
  options.Finish();
  Writer w;
  const Ints inputs{w.floats({1, 2, 4}), w.floats({1, 2, 2}),
                    w.floats({2, 4}, {1, 1, 2, 2, 5, 5, 2, 2})};
  const Ints outputs{w.floats({}), w.floats({}), w.floats({}), w.floats({})};
  w.add<void>(Code::CUSTOM, inputs, outputs, 0, "TFLite_Detection_PostProcess",
              options.GetBuffer());
  return w.finish({inputs[1]}, outputs);
}

TEST(Tflite, RunsAFileWithOddities) {
  Bytes bytes = depthwise_model();
  bytes.insert(bytes.end(), {'P', 'K', 5, 6, 0});
  EXPECT_THAT(run(bytes, {1, 2, 3, 4}), ElementsAre(0, 42));
  const Model model = load(bytes);
  EXPECT_EQ(model.tensors().size(), 6);
  EXPECT_EQ(model.signatures().at(0).outputs.at(0).name, "y");
}

TEST(Tflite, DetectionIgnoresTheBackgroundAndUnwrittenTensorsAreZero) {
  EXPECT_THAT(run(detection_model(), {9, 1, 0, 2}), ElementsAre(4, 4, 6, 6));
}

TEST(Tflite, ConcatenationRequantizesOnlyUint8) {
  for (const Type type : {Type::UINT8, Type::INT8}) {
    Writer w;
    const int input = w.tensor(type, {1}, {}, {{2}, {0}});
    const int output = w.tensor(type, {2}, {}, {{1}, {0}});
    w.add(Code::CONCATENATION, {input, input}, {output});
    const float expected = type == Type::UINT8 ? 8 : 4;
    EXPECT_THAT(run(w.finish({input}, {output}), {8}), ElementsAre(expected, expected));
  }
}

TEST(Tflite, UnpacksAndPacksAlongNegativeAxes) {
  Writer w;
  const Ints ids{w.floats({1, 2, 2}), w.floats({}), w.floats({}), w.floats({})};
  w.add(Code::UNPACK, {ids[0]}, {ids[1], ids[2]}, schema::CreateUnpackOptions(w.flat, 2, -2));
  w.add(Code::PACK, {ids[1], ids[2]}, {ids[3]}, schema::CreatePackOptions(w.flat, 2, -1));
  EXPECT_THAT(run(w.finish({ids[0]}, {ids[3]}), {1, 2, 3, 4}), ElementsAre(1, 3, 2, 4));
}

TEST(Tflite, ReadsPackedAndStringConstants) {
  Writer w;
  const int nibbles = w.tensor(Type::INT4, {3}, {0xf7, 0x08});
  const int strings = w.tensor(Type::STRING, {2}, raw(Ints{2, 16, 17, 20, 0x64636261}));
  const int input = w.floats({});
  const Model model = load(w.finish({input}, {input}));
  EXPECT_THAT(real_values(model.constant(nibbles)->view()), ElementsAre(7, -1, -8));
  const Tensor text = *model.constant(strings);
  EXPECT_EQ(text.view().as<std::string_view>()[1], "bcd");
}

TEST(Tflite, LoadsUnsupportedOperatorsAndReportsThemAll) {
  Writer w;
  const Ints ids{w.floats({}), w.floats({}), w.floats({}), w.floats({}), w.tensor(Type::BOOL, {})};
  w.add<void>(Code::CUSTOM, {ids[0]}, {ids[1]}, 0, "edgetpu-custom-op");
  w.add<void>(Code::CUSTOM, {ids[1]}, {ids[2]}, 0, "FlexErf");
  w.add(static_cast<Code>(999), {ids[2]}, {ids[3]});
  w.add(Code::SQRT, {ids[3]}, {ids[4]});
  const Model model = load(w.finish({ids[0]}, {ids[4]}));
  EXPECT_THAT([&] { Program{model}; },
              ThrowsMessage<Error>(AllOf(HasSubstr("Edge TPU"), HasSubstr("SELECT_TF_OPS"),
                                         HasSubstr("BUILTIN_999"), HasSubstr("-> (bool)"))));
}

TEST(Tflite, NamesWhatIsInvalid) {
  const auto expect = [](const std::string& words, const std::function<void(Writer&)>& spoil) {
    Writer w;
    const Ints ends{w.floats({1}), w.floats({1})};
    spoil(w);
    EXPECT_THAT([&] { load(w.finish({ends[0]}, {ends[1]})); },
                ThrowsMessage<Error>(HasSubstr(words)));
  };
  expect("ABS (operator 0): tensor 7 does not exist",
         [](Writer& w) { w.add(Code::ABS, {7}, {1}); });
  expect("ADD (operator 0): input 1 is missing", [](Writer& w) { w.add(Code::ADD, {0, -1}, {1}); });
  expect("CONV_2D (operator 0): stride 0", [](Writer& w) { w.add(Code::CONV_2D, {0, 0}, {1}); });
  expect("WHILE (operator 0): subgraph 5 does not exist",
         [](Writer& w) { w.add(Code::WHILE, {0}, {1}, schema::CreateWhileOptions(w.flat, 5, 5)); });
  expect("4 bytes where float32 [2] needs 8", [](Writer& w) { w.floats({2}, {1}); });
  expect("negative dimension", [](Writer& w) { w.floats({-2}); });
  expect("zero point 200", [](Writer& w) { w.tensor(Type::INT8, {}, {}, {{1}, {200}}); });
  expect("2 scales do not fit", [](Writer& w) { w.tensor(Type::INT8, {3}, {}, {{1, 1}}); });
}

// Says whether the model ran. Anything but an Error fails the test.
bool survives(const Bytes& bytes) {
  try {
    const Model model = load(bytes);
    // A flipped byte may ask for gigabytes, which is valid but slow.
    for (const TensorInfo& tensor : model.tensors()) {
      if (tensor.shape.element_count() > 1 << 16) return false;
    }
    Session(Program(model)).run();
    return true;
  } catch (const Error&) {
    return false;
  }
}

TEST(Tflite, DamagedFilesGiveAnErrorOrAModel) {
  std::mt19937 random(1);
  for (const Bytes& bytes : {depthwise_model(), detection_model()}) {
    for (size_t size = 0; size < bytes.size(); ++size) {
      const bool ran = survives({bytes.data(), bytes.data() + size});
      EXPECT_TRUE(!ran || size + 8 > bytes.size()) << size;
    }
    constexpr int kTrials = 3000;
    int ran = 0;
    for (int trial = 0; trial < kTrials; ++trial) {
      Bytes damaged = bytes;
      for (int flip = 0; flip <= trial % 3; ++flip) {
        const size_t place = random() % bytes.size();
        damaged[place] ^= trial % 2 == 0 ? 1 << (random() % 8) : random();
      }
      ran += survives(damaged) ? 1 : 0;
    }
    EXPECT_THAT(ran, AllOf(::testing::Gt(0), ::testing::Lt(kTrials)));
  }
}

class TfliteFile : public ::testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(path_); }
  void write(const Bytes& bytes) const {
    std::ofstream(path_, std::ios::binary) << std::string(bytes.begin(), bytes.end());
  }
  void expect_refused(const std::string& words) const {
    EXPECT_THAT([&] { Model::load(path_); },
                ThrowsMessage<Error>(AllOf(HasSubstr(path_), HasSubstr(words))));
  }

  const std::string path_ = ::testing::TempDir() + "veery_" + std::to_string(getpid()) + ".tflite";
};

TEST_F(TfliteFile, SaysWhyItIsNoModel) {
  expect_refused("No such file");
  write({});
  expect_refused("is empty");
  write(Bytes(100, 'x'));
  expect_refused("not a .tflite model");
  Bytes cut = depthwise_model();
  cut.resize(cut.size() / 2);
  write(cut);
  expect_refused("truncated");
  std::filesystem::remove(path_);
  std::filesystem::create_directory(path_);
  expect_refused("directory");
}

TEST_F(TfliteFile, MayChangeOnceItIsCompiled) {
  Writer w;
  const int input = w.floats({1});
  const int sum = w.floats({});
  w.add(Code::ADD, {input, w.floats({2000}, std::vector<float>(2000, 7))}, {sum});
  write(w.finish({input}, {sum}));
  const Program program(Model::load(path_));
  write({});
  Session session(program);
  session.resize_input(0, {2, 1});
  session.run();
  EXPECT_EQ(real_values(session.output(0)), std::vector<float>(4000, 7));
}

TEST_F(TfliteFile, LargeConstantsAreReadLaterUnlessTheFileChanged) {
  Writer w;
  const int large = w.floats({2000}, std::vector<float>(2000, 7));
  const int input = w.floats({});
  write(w.finish({input}, {input}));
  const Model model = Model::load(path_);
  EXPECT_EQ(real_values(model.constant(large)->view()).back(), 7);
  write({1, 2, 3});
  EXPECT_THAT([&] { model.constant(large); }, ThrowsMessage<Error>(HasSubstr("changed")));
}

}  // namespace
}  // namespace veery::tflite
