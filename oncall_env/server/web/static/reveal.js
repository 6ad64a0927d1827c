// What has just appeared may be out of sight, on a phone above all.
watch("value", () => {
  const block = element.querySelector(".grade") ? "nearest" : "start";
  if (block === "nearest" || innerWidth < 700) element.firstElementChild?.scrollIntoView({ behavior: "smooth", block });
});
