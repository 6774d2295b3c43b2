// Wrap files as a tar archive without reading them, so that the service lays each folder out on its own.

const BLOCK = 512;
const utf8 = new TextEncoder();

export function tar(entries) {
  const parts = entries.flatMap(({ path, file }) => [
    ...member("././@LongLink", "L", new Blob([path, "\0"])),
    ...member("file", "0", file),
  ]);
  return new Blob([...parts, new Uint8Array(2 * BLOCK)]);
}

function member(name, type, content) {
  const header = new Uint8Array(BLOCK);
  const put = (offset, text) => header.set(utf8.encode(text), offset);
  put(0, name);
  put(124, content.size.toString(8).padStart(11, "0"));
  put(148, " ".repeat(8));
  put(156, type);
  put(257, "ustar  ");
  put(148, `${header.reduce((sum, byte) => sum + byte).toString(8).padStart(6, "0")}\0`);
  return [header, content, new Uint8Array((BLOCK - (content.size % BLOCK)) % BLOCK)];
}
