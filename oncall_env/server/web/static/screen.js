// A new answer brings the screen back to its end.
watch("value", () => element.querySelector(".screen")?.scrollTo(0, 0));
