// Shows an opened episode up to the chosen step.
function showUpTo(number) {
  const slider = element.querySelector("input");
  if (!slider) return;
  slider.value = number;
  const steps = [...element.querySelectorAll(".exchange")];
  steps.forEach((step, index) => (step.hidden = index >= slider.value));
  element.querySelector("output").textContent = `Step ${slider.value} of ${steps.length}`;
  element.querySelector(".screen").scrollTop = steps[slider.value - 1].offsetTop;
}

watch("value", () => showUpTo(1));
element.addEventListener("input", (event) => showUpTo(event.target.value));
element.addEventListener("click", (event) => {
  const { move } = event.target.dataset;
  if (move) showUpTo(Number(element.querySelector("input").value) + Number(move));
});
