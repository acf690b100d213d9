// The report's data: its blocks, then each frame, as gzipped JSON in base64.

const [packedBlocks, ...packedFrames] = document.getElementById("payload").textContent.split(",");
const unpackedFrames = [];

function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** A frame's column `names`, and its `columns` in step with them. */
function loadColumns(number) {
  unpackedFrames[number] ??= unpack(packedFrames[number]).then(({ names, columns: [columns] }) => ({
    names,
    columns: names.map((_, place) => columns[place]),
  }));
  return unpackedFrames[number];
}

/** A frame's rows as new objects; with `choice`, only those of that choice in a menu. */
async function loadRows(number, choice) {
  const { names, columns } = await loadColumns(number);
  const choices = columns[names.indexOf("choice")];
  const wanted = [...columns[0].keys()].filter((row) => choice === undefined || choices[row] === choice);
  return wanted.map((row) => Object.fromEntries(names.map((name, place) => [name, columns[place][row]])));
}
