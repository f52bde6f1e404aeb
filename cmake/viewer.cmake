# The viewer's page: its style and scripts are put in place, and the model's is left.
function(plait_embed_viewer folder)
  plait_read_files(page ${folder} page.html)
  plait_read_files(style ${folder} style.css)
  plait_read_files(script ${folder} boxes.js layout.js draw.js viewer.js)
  string(REPLACE "@style@" "${style}" page "${page}")
  string(REPLACE "@script@" "${script}" page "${page}")
  plait_embed(viewer_page "${page}")
endfunction()

plait_embed_viewer(${PROJECT_SOURCE_DIR}/src/viewer)
