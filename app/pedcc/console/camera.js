// Take photos with the device's camera.
import { ask } from "./dialog.js";
import { count, fill, h } from "./dom.js";
import { button } from "./widgets.js";

export async function capture(title, onPhoto, { many = false } = {}) {
  if (!navigator.mediaDevices) throw new Error("Browsers allow the camera only on localhost or over HTTPS.");
  const stream = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment" } }).catch((error) => {
    throw new Error(`The camera cannot be used: ${error.message}`);
  });
  const video = h("video", { srcObject: stream, autoplay: true, muted: true, playsInline: true });
  const tally = h("p.soft", { role: "status" }, many && "Turn the object a little between photos.");
  let taken = 0;

  async function take() {
    await video.play();
    const canvas = h("canvas", { width: video.videoWidth, height: video.videoHeight });
    canvas.getContext("2d").drawImage(video, 0, 0);
    const blob = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.92));
    onPhoto(new File([blob], `camera-${++taken}.jpg`, { type: blob.type }));
    fill(tally, `${count(taken, "photo")} taken.`);
  }

  const shutter = many && h(".row.apart", {}, button("", "Take a photo", take), tally);
  await ask({ title, content: [video, shutter], ...(!many && { verb: "Take the photo", action: take }) });
  stream.getTracks().forEach((track) => track.stop());
}
