import { fileURLToPath } from "node:url";
import { defineConfig } from "vite";

const client = fileURLToPath(new URL("../clients/typescript/src/index.ts", import.meta.url));

export default defineConfig({
  resolve: { alias: { hostler: client } },
  build: {
    // The content security policy allows no `data:` address.
    assetsInlineLimit: 0,
    modulePreload: false,
    reportCompressedSize: false,
    license: { fileName: "assets/licenses.txt" },
    // The first with `light-dark()`, popovers and nested CSS.
    target: ["chrome123", "firefox125", "safari17.5"],
  },
});
