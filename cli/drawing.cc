#include "drawing.h"

#include <stb_easy_font.h>

#include "picture_file.h"
#include "terminal.h"
#include "text.h"

namespace veery::cli {
namespace {

using Colour = std::array<uint8_t, 3>;

constexpr int kLongestSide = 2048;
constexpr int kLetterHeight = 11;

// Light enough for black letters.
Colour colour_of(int64_t index) {
  constexpr auto kColours = std::to_array<Colour>({{0, 230, 118},
                                                   {255, 82, 82},
                                                   {64, 196, 255},
                                                   {255, 215, 64},
                                                   {234, 128, 252},
                                                   {255, 145, 0},
                                                   {24, 255, 255},
                                                   {198, 255, 0},
                                                   {255, 128, 171},
                                                   {140, 158, 255},
                                                   {188, 170, 164}});
  return kColours[static_cast<uint64_t>(index) % kColours.size()];
}

// Shrunk by a whole factor, which mostly leaves nothing to do after decoding.
Picture canvas_of(const Sight& sight) {
  const auto [width, height] = sight.original;
  const int factor = (std::max(width, height) - 1) / kLongestSide + 1;
  const Size size{std::max(1, width / factor), std::max(1, height / factor)};
  const PictureRequest request{.enough = size, .fineness = 1, .max_pixels = sight.original.area()};
  return resized(decode_picture(*sight.encoded, request).picture, size);
}

void fill(const Picture& canvas, int left, int top, int right, int bottom, const Colour& colour) {
  for (int y = std::max(top, 0); y < std::min(bottom, canvas.size.height); ++y) {
    for (int x = std::max(left, 0); x < std::min(right, canvas.size.width); ++x) {
      std::ranges::copy(colour, canvas.at(x, y));
    }
  }
}

// The font has only ASCII, as rectangles.
void write(const Picture& canvas, int left, int top, int scale, std::string text,
           const Colour& background) {
  constexpr size_t kLongestText = 60;
  constexpr size_t kMostStrokes = 16;
  text.resize(std::min(text.size(), kLongestText));
  std::erase_if(text, [](char c) { return (c & 0xC0) == 0x80; });
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  const int width = (stb_easy_font_width(text.data()) + 3) * scale;
  left = std::max(0, std::min(left, canvas.size.width - width));
  fill(canvas, left, top, left + width, top + kLetterHeight * scale, background);
  // A corner is x, y, z and a colour.
  std::vector<std::array<float, 16>> strokes(text.size() * kMostStrokes);
  strokes.resize(stb_easy_font_print(2, 2, text.data(), nullptr, strokes.data(),
                                     static_cast<int>(std::span(strokes).size_bytes())));
  for (const auto& stroke : strokes) {
    const auto at = [&](int index) { return static_cast<int>(stroke[index]) * scale; };
    fill(canvas, left + at(0), top + at(1), left + at(8), top + at(9), {0, 0, 0});
  }
}

int letter_scale(const Picture& canvas) {
  return 1 + std::max(canvas.size.width, canvas.size.height) / 500;
}

// The surest box goes on top.
void draw_boxes(const Picture& canvas, std::span<const Detection> detections, Size original) {
  const int scale = letter_scale(canvas);
  const int line = scale + 1;
  const float factor = static_cast<float>(canvas.size.width) / static_cast<float>(original.width);
  for (auto found = detections.rbegin(); found != detections.rend(); ++found) {
    const auto edge = [&](int index) { return static_cast<int>(found->box[index] * factor); };
    const auto [left, top, right, bottom] = std::array{edge(0), edge(1), edge(2), edge(3)};
    const Colour colour = colour_of(found->score.index);
    fill(canvas, left, top, right, top + line, colour);
    fill(canvas, left, bottom - line, right, bottom, colour);
    fill(canvas, left, top, left + line, bottom, colour);
    fill(canvas, right - line, top, right, bottom, colour);
    write(canvas, left, std::max(0, top - kLetterHeight * scale), scale,
          fmt::format("{} {:.2f}", name_of(found->score), found->score.value), colour);
  }
}

// Class 0 is taken for the background, and left as it is.
void draw_segments(const Picture& canvas, const Segments& segments) {
  for (int y = 0; y < canvas.size.height; ++y) {
    const int64_t row = (2 * y + 1) * int64_t{segments.size.height} / (2 * canvas.size.height);
    for (int x = 0; x < canvas.size.width; ++x) {
      const int64_t column = (2 * x + 1) * int64_t{segments.size.width} / (2 * canvas.size.width);
      const int32_t index = segments.classes[row * segments.size.width + column];
      if (index == 0) continue;
      uint8_t* pixel = canvas.at(x, y);
      std::ranges::transform(std::span(pixel, 3), colour_of(index), pixel,
                             [](int own, int tint) { return (own + tint) / 2; });
    }
  }
  const int scale = letter_scale(canvas);
  int top = 0;
  for (const Score& share : segments.shares) {
    if (share.index == 0 || top > canvas.size.height / 3) continue;
    write(canvas, 0, top, scale, name_of(share), colour_of(share.index));
    top += kLetterHeight * scale;
  }
}

}  // namespace

Picture draw(const Answer& answer, const std::optional<Sight>& sight) {
  if (answer.image) return *answer.image;
  if (!answer.detections && !answer.segments) {
    refuse(
        "the model gives no boxes, segments or image to draw (--as overrides that); "
        "an --output that ends in .npz saves its tensors");
  }
  if (!sight) refuse("there is no input picture to draw on");
  Picture canvas = canvas_of(*sight);
  if (answer.segments) draw_segments(canvas, *answer.segments);
  if (answer.detections) draw_boxes(canvas, *answer.detections, sight->original);
  return canvas;
}

}  // namespace veery::cli
