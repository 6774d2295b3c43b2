// Take photos with the device's camera.
import { ask } from "./dialog.js";
import { count, fill, h } from "./dom.js";
import { visit } from "./state.js";
import { button } from "./widgets.js";

/** It stops by itself when the user leaves the page. */
export async function openCamera() {
  if (!navigator.mediaDevices) throw new Error("Browsers allow the camera only on localhost or over HTTPS.");
  const left = visit();
  const stream = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment" } }).catch((error) => {
    throw new Error(`The camera cannot be used: ${error.message}`);
  });
  const video = h("video", { srcObject: stream, autoplay: true, muted: true, playsInline: true });
  const stop = () => stream.getTracks().forEach((track) => track.stop());
  if (left.aborted) stop();
  left.addEventListener("abort", stop);
  let taken = 0;

  async function take() {
    await video.play();
    const canvas = h("canvas", { width: video.videoWidth, height: video.videoHeight });
    canvas.getContext("2d").drawImage(video, 0, 0);
    const blob = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.92));
    return new File([blob], `camera-${++taken}.jpg`, { type: blob.type });
  }

  return { video, take, stop, isOn: () => stream.active };
}

export async function capture(title, onPhoto) {
  const camera = await openCamera();
  const tally = h("p.soft", { role: "status" }, "Turn the object a little between photos.");
  let taken = 0;
  async function take() {
    onPhoto(await camera.take());
    fill(tally, `${count(++taken, "photo")} taken.`);
  }
  if (camera.isOn()) await ask({ title, content: [camera.video, h(".row.apart", {}, button("", "Take a photo", take), tally)] });
  camera.stop();
}
