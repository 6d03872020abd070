#include <unistd.h>

#include "tests/cli/cli_runs.hpp"

namespace xferbench {
namespace {

// The page has no script, so a frame around it asks the browser what it laid out.
constexpr const char* kInspectingFrame = R"(<pre id="found"></pre>
<iframe id="frame" src="page.html" width="1200" height="800"></iframe>
<script>
window.onload = () => {
  const page = frame.contentDocument;
  const drawn = (selector) => [...page.querySelectorAll(selector)].filter((node) => {
    const box = node.getBoundingClientRect();
    return box.width + box.height > 0;
  });
  const shades = new Set(drawn(".heat td").map((cell) => frame.contentWindow.getComputedStyle(cell).backgroundColor));
  found.textContent = [
    "first=" + page.querySelector("section").id,
    "command=" + page.querySelector("header code").textContent.includes("<img"),
    "images=" + page.images.length,
    "fetched=" + frame.contentWindow.performance.getEntriesByType("resource").length,
    "devices=" + drawn("#topology rect").length,
    "links=" + drawn("#topology path.link").length,
    "cells=" + drawn(".heat td").length,
    "shaded=" + (shades.size > 1),
    "fits=" + (page.documentElement.scrollWidth <= 1200),
  ].join(" ");
};
</script>)";

// What a phone shows of a fleet's page.
constexpr const char* kPhoneFrame = R"(<pre id="found"></pre>
<iframe id="frame" src="page.html" width="390" height="800"></iframe>
<script>
window.onload = () => {
  const page = frame.contentDocument;
  const card = page.querySelector(".suspect").getBoundingClientRect();
  const first = (selector) => page.querySelector(selector).textContent;
  const closed = [
    "sections=" + [...page.querySelectorAll("section")].slice(0, 3).map((section) => section.id),
    "suspect=" + first(".suspect h3 span").split(" ")[1],
    "seen=" + (card.right <= 390 && card.top < 400),
    "worst=" + first("#hosts tr + tr th span"),
    "badge=" + first("#topology .badge").split(" ")[1],
  ];
  for (const details of page.querySelectorAll("details")) details.open = true;
  found.textContent = [...closed, "fits=" + (page.documentElement.scrollWidth <= 390)].join(" ");
};
</script>)";

// What a phone shows of a comparison.
constexpr const char* kComparisonFrame = R"(<pre id="found"></pre>
<iframe id="frame" src="page.html" width="390" height="800"></iframe>
<script>
window.onload = () => {
  const page = frame.contentDocument;
  const verdict = page.querySelector("#changes .verdict");
  const box = verdict.getBoundingClientRect();
  for (const details of page.querySelectorAll("details")) details.open = true;
  found.textContent = [
    "outcome=" + page.querySelector("#outcome").textContent,
    "first=" + verdict.textContent,
    "seen=" + (box.right <= 390 && box.bottom < 800),
    "images=" + page.images.length,
    "fits=" + [...page.querySelectorAll("html, section")].every((node) => node.scrollWidth <= node.clientWidth),
  ].join(" ");
};
</script>)";

bool has_chromium() { return run_program({.arguments = {"sh", "-c", "command -v chromium"}}).status == 0; }

ProgramResult inspect_page(const ScratchFolder& folder, const char* frame) {
  Invocation browser{.arguments = {"chromium", "--headless", "--disable-gpu", "--disable-quic",
                                   "--no-first-run", "--disable-background-networking",
                                   "--disable-component-update", "--disable-sync",
                                   "--host-resolver-rules=MAP * ~NOTFOUND", "--allow-file-access-from-files",
                                   "--user-data-dir=" + folder.file("profile"), "--dump-dom",
                                   "file://" + folder.write("frame.html", frame)}};
  if (geteuid() == 0) browser.arguments.emplace_back("--no-sandbox");  // it will not start as root otherwise
  return run_program(browser);
}

TEST(Browser, LaysOutThePage) {
  if (!has_chromium()) GTEST_SKIP() << "chromium is not installed";
  const ScratchFolder folder;
  ASSERT_THAT(
      run_emulated("mi300x-8",
                   {"p2p", "--html", folder.file("page.html"), "--csv", folder.file("<img src=x>")},
                   {"XFERBENCH_TEST_SHRINK=1", "NUM_GPU_DEVICES=2", "NUM_CPU_DEVICES=1", "P2P_MODE=1"}),
      ends_with_status(0));
  EXPECT_THAT(inspect_page(folder, kInspectingFrame),
              ends_with_status(0, testing::HasSubstr("first=verdicts command=true images=0 fetched=0 "
                                                     "devices=18 links=3 cells=9 shaded=true fits=true")));
}

TEST(Browser, APhoneShowsTheRegressionsOfAComparisonFirst) {
  if (!has_chromium()) GTEST_SKIP() << "chromium is not installed";
  const ScratchFolder folder;
  const std::vector<std::string> files = {folder.file("old.json"), folder.file("<img src=x>.json")};
  for (const auto& [file, plant] :
       {std::pair(files[0], "gpu1/hostlink:slow=0.99"), std::pair(files[1], "gpu1/hostlink:slow=0.5")})
    run_emulated("workstation-2", {"--plant", plant, "healthcheck", "--json", file},
                 {"XFERBENCH_TEST_SHRINK=1"});
  ASSERT_THAT(run_xferbench({"compare", files[0], files[1], "--html", folder.file("page.html")}),
              ends_with_status(1));
  EXPECT_THAT(
      inspect_page(folder, kComparisonFrame),
      ends_with_status(0, testing::HasSubstr("outcome=failed first=slower seen=true images=0 fits=true")));
}

TEST(Browser, APhoneShowsTheSuspectOfAFleetFirst) {
  if (!has_chromium()) GTEST_SKIP() << "chromium is not installed";
  const ScratchFolder folder;
  ASSERT_THAT(run_emulated("h100-8",
                           {"--ranks", "3", "--plant", "R1/gpu2/memory:slow=0.5", "healthcheck", "--html",
                            folder.file("page.html"), "--json", folder.file("run.json")},
                           {"XFERBENCH_TEST_SHRINK=1"}),
              ends_with_status(1));
  EXPECT_THAT(run_xferbench({"report", folder.file("run.json"), "--html", "-"}),
              ends_with_status(0, contents_of(folder.file("page.html"))));
  EXPECT_THAT(
      inspect_page(folder, kPhoneFrame),
      ends_with_status(0, testing::HasSubstr("sections=suspects,hosts,nics suspect=R1/gpu2/memory seen=true "
                                             "worst=R1 badge=gpu2/memory fits=true")));
}

}  // namespace
}  // namespace xferbench
