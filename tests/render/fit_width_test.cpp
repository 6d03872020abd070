#include "render/text/fit_width.hpp"

#include <gmock/gmock.h>

#include "render/text/render_text.hpp"

namespace xferbench {
namespace {

Table three_figures() {
  const auto row = [](const std::string& label, double first) {
    return Row{.cells = {text_cell(label, 8), number_cell(first, {8}), number_cell(first + 1, {8}),
                         number_cell(first + 2, {8})}};
  };
  return {.rows = {{.cells = {text_cell("GPU"), text_cell("A"), text_cell("B"), text_cell("C")}},
                   row("x", 10),
                   row("y", 20)},
          .bars = {0, 1, 4}};
}

TEST(FitWidth, ATableThatFitsIsUnchanged) {
  EXPECT_EQ(render_text({three_figures()}, {.width = 45}), render_text({three_figures()}));
}

TEST(FitWidth, BlanksGoBeforeATableIsCut) {
  EXPECT_EQ(render_text({three_figures()}, {.width = 23}),
            "│GPU│    A     B     C│\n"
            "│  x│10.00 11.00 12.00│\n"
            "│  y│20.00 21.00 22.00│\n");
}

TEST(FitWidth, EachPartOfACutTableRepeatsTheLabels) {
  EXPECT_EQ(render_text({three_figures()}, {.width = 15}),
            "│ GPU │     A │\n│   x │ 10.00 │\n│   y │ 20.00 │\n\n"
            "│ GPU │     B │\n│   x │ 11.00 │\n│   y │ 21.00 │\n\n"
            "│ GPU │     C │\n│   x │ 12.00 │\n│   y │ 22.00 │\n");
}

TEST(FitWidth, WordsGoOnInTheNextRow) {
  const Table table = {
      .rows = {{.cells = {text_cell("#0"), text_cell("more blocks may go faster", 0, Align::Left)}}}};
  EXPECT_EQ(render_text({table}, {.width = 20}), " #0 more blocks may \n    go faster       \n");
}

TEST(FitWidth, TextIsBrokenBetweenWordsButACommandIsNot) {
  Text text = {.text = "NAME : the meaning of this setting is long", .indent = 7};
  EXPECT_EQ(fitted_text(text, 30), "NAME : the meaning of this\n       setting is long");
  text.to_be_copied = true;
  EXPECT_EQ(fitted_text(text, 30), text.text);
}

}  // namespace
}  // namespace xferbench
