"""The look of Gradio's own components. `static/style.css` does the rest."""

from pathlib import Path

import gradio as gr

STATIC = Path(__file__).with_name("static")

# It comes with Gradio, so nothing is fetched. Its 600 weight lacks most letters.
_FONT = gr.themes.LocalFont("IBM Plex Sans", weights=(400, 700))

THEME = gr.themes.Base(
    primary_hue="yellow", neutral_hue="stone", radius_size="lg", font=[_FONT, "sans-serif"]
).set(
    body_background_fill="#faf9f5",
    body_text_color_subdued="*neutral_500",
    block_background_fill_dark="*neutral_900",
    block_info_text_color="*neutral_500",
    border_color_primary_dark="*neutral_800",
    input_background_fill="*neutral_100",
    input_background_fill_dark="*neutral_800",
    input_placeholder_color="*neutral_500",
    input_placeholder_color_dark="*neutral_400",
    checkbox_background_color_selected="*primary_600",
    checkbox_background_color_selected_dark="*primary_600",
    checkbox_border_radius="4px",
    input_radius="*radius_lg",
    checkbox_border_color_dark="*neutral_500",
    button_primary_background_fill="*primary_300",
    button_primary_background_fill_dark="*primary_300",
    button_primary_background_fill_hover="*primary_400",
    button_primary_background_fill_hover_dark="*primary_400",
    button_primary_text_color="*neutral_900",
    button_primary_text_color_dark="*neutral_900",
    button_secondary_background_fill_dark="*neutral_800",
)
