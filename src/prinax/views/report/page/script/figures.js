// Each figure as SVG, and as a PNG of 300 dots to the inch.
const DOTS = 300 / 96; // for each pixel of CSS
// The PNG chunk pHYs for 11,811 dots to the metre, with its checksum. It goes after the header.
const RESOLUTION = Uint8Array.from(atob("AAAACXBIWXMAAC4jAAAuIwF4pT92"), (char) => char.charCodeAt(0));
const HEADER_BYTES = 33;

function blobOf(url) {
  const [, type, base64, body] = url.match(/^data:([^;,]+)(;base64)?,(.*)$/s);
  return new Blob([base64 ? Uint8Array.from(atob(body), (char) => char.charCodeAt(0)) : decodeURIComponent(body)], { type });
}

async function pngOf(image) {
  const size = new Image(); // The page's own copy has the size of its place.
  size.src = image.src;
  await size.decode();
  const canvas = element("canvas", { width: Math.round(size.width * DOTS), height: Math.round(size.height * DOTS) });
  canvas.getContext("2d").drawImage(size, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

async function pictureOf(shown, format) {
  if (shown.src) return format === "svg" ? blobOf(shown.src) : pngOf(shown);
  const size = { width: Math.max(shown.clientWidth, 672), height: shown.clientHeight };
  return blobOf(await Plotly.toImage(shown, { format, ...size, scale: format === "png" ? DOTS : 1 }));
}

for (const place of document.querySelectorAll("[data-figure]")) {
  const name = place.dataset.figure, shown = byId(name);
  for (const format of ["svg", "png"]) {
    place.append(button(`Download ${format.toUpperCase()}`, async () => {
      const blob = await pictureOf(shown, format);
      const parts = format === "png" ? [blob.slice(0, HEADER_BYTES), RESOLUTION, blob.slice(HEADER_BYTES)] : [blob];
      download(`${name.replace("figure-", "")}.${format}`, new Blob(parts, { type: blob.type }));
    }));
  }
}
