// A figure's frame, with its downloads.

const PNG_SCALE = 4; // 384 dots an inch

function saveFile(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function asPng(svg) {
  const image = element("img", { src: `data:image/svg+xml,${encodeURIComponent(svg)}` });
  await image.decode();
  const canvas = element("canvas", { width: image.width * PNG_SCALE, height: image.height * PNG_SCALE });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

/** `makeSvg` gives the figure as text, at its size for print. `about` names the choice that it shows, if any. */
function figureFrame({ title, caption }, makeSvg, body, about = "") {
  const name =
    `${title} ${about}`
      .toLowerCase()
      .match(/[a-z0-9]+/g)
      ?.join("-")
      .slice(0, 80) ?? "figure";
  const formats = { SVG: (svg) => new Blob([svg], { type: "image/svg+xml" }), PNG: asPng };
  const buttons = Object.entries(formats).map(([format, convert]) =>
    smallButton(format, `Download ${format}: ${title}`, async () =>
      saveFile(await convert(await makeSvg()), `${name}.${format.toLowerCase()}`),
    ),
  );
  const heading = element("div", { class: "bar" }, element("h3", { class: "grow" }, title), buttons);
  return element("figure", {}, heading, body, caption ? element("figcaption", {}, caption) : []);
}
