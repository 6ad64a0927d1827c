// On a new incident, the address bar becomes its link.
watch("value", () => {
  history.replaceState(null, "", element.querySelector(".link").href);
  document.dispatchEvent(new Event("oncall:paged"));
});
