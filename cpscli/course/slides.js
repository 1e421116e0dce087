// Shows one slide at a time. The URL's fragment holds its number, so reload and links work.
const slides = [...document.querySelectorAll("section")];
const isSpeakerWindow = location.search === "?speaker";
let peerWindow = isSpeakerWindow ? window.opener : null;
let currentIndex = 0;

function fitSlide(slide) {
  const content = slide.querySelector(".slide");
  for (let percent = 100; percent >= 50; percent -= 5) {
    content.style.setProperty("--scale", percent / 100);
    if (content.scrollHeight <= content.clientHeight && content.scrollWidth <= content.clientWidth) break;
  }
}

function showSlide(index) {
  slides[currentIndex].classList.remove("current");
  currentIndex = Math.max(0, Math.min(index, slides.length - 1));
  slides[currentIndex].classList.add("current");
  fitSlide(slides[currentIndex]);
  document.querySelector("#position").value = `${currentIndex + 1} / ${slides.length}`;
  history.replaceState(null, "", `#${currentIndex + 1}`);
}

function goToSlide(index) {
  showSlide(index);
  peerWindow?.postMessage(currentIndex, "*"); // a page opened from disk has no origin to name
}

function goToFragment() {
  goToSlide((parseInt(location.hash.slice(1)) || 1) - 1);
}

function toggleNotes() {
  document.body.classList.toggle("show-notes");
  fitSlide(slides[currentIndex]);
}

function openSpeakerWindow() {
  if (!isSpeakerWindow) peerWindow = window.open(`?speaker${location.hash}`, "speaker", "width=900,height=750");
}

const showPrevious = () => goToSlide(currentIndex - 1);
const showNext = () => goToSlide(currentIndex + 1);
const buttonActions = { previous: showPrevious, next: showNext, notes: toggleNotes, speaker: openSpeakerWindow };
const keyActions = {
  ArrowLeft: showPrevious,
  PageUp: showPrevious,
  ArrowRight: showNext,
  PageDown: showNext,
  " ": showNext,
  Home: () => goToSlide(0),
  End: () => goToSlide(slides.length - 1),
  n: toggleNotes,
  s: openSpeakerWindow,
};

for (const [id, action] of Object.entries(buttonActions)) {
  document.getElementById(id).addEventListener("click", action);
}
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || !keyActions[event.key]) return;
  event.preventDefault();
  keyActions[event.key]();
});
addEventListener("message", (event) => {
  if (event.source === peerWindow) showSlide(event.data);
});
addEventListener("hashchange", goToFragment);
addEventListener("resize", () => fitSlide(slides[currentIndex]));
addEventListener("beforeprint", () => slides.forEach(fitSlide));
window.MathJax = { startup: { pageReady: () => MathJax.startup.defaultPageReady().then(() => fitSlide(slides[currentIndex])) } };

document.body.classList.toggle("show-notes", isSpeakerWindow);
goToFragment();
