"""Videos as ffmpeg and phones save them, whole and cut."""

import shutil
import subprocess

import pytest

from weldcrawler import InputError, read_video

SOURCE = "-f lavfi -i testsrc2=s=64x48:r=30:d=3"
VARIABLE = f"{SOURCE} -vf select=lt(n\\,30)+not(mod(n\\,6)) -fps_mode vfr"
FRONT = "-movflags faststart"
VIDEOS = {  # ffmpeg's arguments, frames
    "plain.mp4": (f"{SOURCE} {FRONT}", 90),
    "trimmed.mp4": (f"-ss 2 -i plain.mp4 -c copy {FRONT}", 30),
    "trimmed.mov": ("-ss 1.5 -i plain.mp4 -c copy", 45),
    "upright.mp4": ("-display_rotation 90 -i plain.mp4 -c copy", 90),
    "variable.mp4": (f"{VARIABLE} {FRONT}", 40),
    "variable.mkv": (VARIABLE, 40),
    "variable.avi": (VARIABLE, 40),
    "fragments.mp4": (f"{VARIABLE} -g 10 -movflags frag_keyframe+empty_moov", 40),
    "live.webm": (f"{VARIABLE} -c:v libvpx -live 1", 40),
    "longer-sound.mkv": (f"{SOURCE} -f lavfi -i sine=d=5", 90),
}


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    if not shutil.which("ffmpeg"):
        pytest.skip("needs ffmpeg")
    folder = tmp_path_factory.mktemp("videos")
    for name, (words, _) in VIDEOS.items():
        subprocess.run(["ffmpeg", "-v", "error", *words.split(), name], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("name", VIDEOS)
def test_a_whole_video_gives_the_frames_that_a_player_shows(videos, name):
    frames = list(read_video(videos / name))
    assert len(frames) == VIDEOS[name][1]
    assert frames[0].shape[:2] == ((64, 48) if name == "upright.mp4" else (48, 64))


@pytest.mark.parametrize("name", VIDEOS)
def test_a_truncated_video_is_reported(videos, tmp_path, name):
    whole = (videos / name).read_bytes()
    half = whole[: len(whole) // 2]
    for content in (half, whole[: len(whole) * 9 // 10], half.ljust(len(whole), b"\0")):
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            list(read_video(tmp_path / name))
