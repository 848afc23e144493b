// Draws a disc, and prints the class that the demo model gives it: 0, the circle.
//
//   c++ -std=c++20 classify.cc $(pkg-config --cflags --libs veery) && ./a.out ../shapes.tflite
#include <algorithm>
#include <cstdio>

#include "veery/error.h"
#include "veery/session.h"

int main(int argc, char** argv) try {
  if (argc != 2) return std::fputs("usage: classify shapes.tflite\n", stderr), 2;
  veery::Session session{veery::Program(veery::Model::load(argv[1]))};

  constexpr int kSide = 48, kRadius = 20;
  std::vector<float> picture;
  for (int y = -kSide / 2; y < kSide / 2; ++y) {
    for (int x = -kSide / 2; x < kSide / 2; ++x) {
      const float red = x * x + y * y < kRadius * kRadius ? 1 : 0;
      picture.insert(picture.end(), {red, 0, 0});
    }
  }

  veery::assign_real_values(session.input(0), picture);  // Quantizes.
  session.run();
  const std::vector<float> scores = veery::real_values(session.output(0));
  const auto best = std::ranges::max_element(scores);
  std::printf("class %td, score %.2f\n", best - scores.begin(), *best);
} catch (const veery::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
