// The buttons below a plot save it, as it is or as a PNG that is sharp on a slide.
const PNG_WIDTH = 2400;
for (const button of document.querySelectorAll("button[data-file]")) {
  button.addEventListener("click", () => {
    const image = button.closest("figure").querySelector("img");
    const link = Object.assign(document.createElement("a"), { href: image.src, download: button.dataset.file });
    if (link.download.endsWith(".png")) {
      const height = Math.round((PNG_WIDTH * image.naturalHeight) / image.naturalWidth);
      const canvas = Object.assign(document.createElement("canvas"), { width: PNG_WIDTH, height });
      canvas.getContext("2d").drawImage(image, 0, 0, PNG_WIDTH, height);
      link.href = canvas.toDataURL();
    }
    link.click();
  });
}
